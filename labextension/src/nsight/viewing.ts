import { UUID } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { ApiError, request, serverUrl, Tool } from '../api';
import { Transport, usableTransports } from './transport';

interface Status {
  instance: number | null;
  ready: boolean;
  connected: boolean;
  report: string | null;
  step: string;
  fraction: number | null;
  note: string | null;
  warning: string | null;
}

export interface StreamerRequest {
  report?: string;
  restart?: boolean;
  take_over?: boolean;
}

interface Frame {
  url: string;
  instance: number;
  loaded: number;
  lastPicture: number;
  connected: boolean;
}

export interface Failure {
  message: string;
  log: string;
  status: number;
}

const VIEWER = UUID.uuid4();
const POLL_MS = 1500;
const PICTURE_PATIENCE_MS = 25_000;
const OUTAGE_PATIENCE_MS = 60_000;
const NO_PICTURE =
  'No picture has arrived. The relay may not reach the streamer: tell the operator.';

/** Keeps one tool's streamer on screen: starts it, follows it, and connects again. */
export class Viewing {
  readonly changed = new Signal<this, void>(this);
  report: string | null = null;
  progress: { step: string; fraction: number | null } | null = null;
  failure: Failure | null = null;
  note: string | null = null;
  warning: string | null = null;
  frame: Frame | null = null;

  private run: object | null = null;
  private transports: Transport[] = [];
  private unsent: StreamerRequest = {};
  private dismissed = false;

  constructor(
    readonly tool: Tool,
    private hasVideo: () => boolean
  ) {}

  get active(): boolean {
    return this.run !== null;
  }

  /** Note what the learner asks for. The next `start` sends it. */
  addRequest(wanted: StreamerRequest): void {
    this.unsent = { ...this.unsent, ...wanted };
    this.report = wanted.report ?? this.report;
    this.failure = null;
    this.dismissed &&= !wanted.report;
    if (wanted.restart) {
      this.transports = [];
      this.frame = null;
    }
  }

  /** Hide the warning until a report is opened again. */
  dismissWarning(): void {
    this.dismissed = true;
    this.warning = null;
    this.changed.emit();
  }

  start(): void {
    const run = (this.run = {});
    if (!this.frame) {
      this.progress = { step: 'Connecting', fraction: null };
    }
    this.changed.emit();
    this.follow(run).catch((error: Error) => {
      if (run === this.run) {
        const { log, status } =
          error instanceof ApiError ? error : { log: '', status: 0 };
        this.failure = { message: error.message, log, status };
        this.stop();
      }
    });
  }

  /** Drop the frame and stop polling. The hub later stops a streamer that has no viewer. */
  stop(): void {
    this.run = this.frame = this.progress = this.note = this.warning = null;
    this.changed.emit();
  }

  private async follow(run: object): Promise<void> {
    const route = `streamers/${this.tool}`;
    if (this.transports.length === 0) {
      this.transports = await usableTransports();
    }
    if (run !== this.run) {
      return;
    }
    const wanted = { ...this.unsent, transport: this.transports[0] };
    let status = await request<Status>('PUT', route, {
      ...wanted,
      viewer: VIEWER
    });
    if (run === this.run) {
      this.unsent = {};
    }
    let heard = Date.now();
    while (run === this.run) {
      this.apply(status);
      await sleep(status.ready ? POLL_MS : 50);
      try {
        if (run === this.run) {
          status = await request<Status>('GET', `${route}?viewer=${VIEWER}`);
          heard = Date.now();
        }
      } catch (error) {
        // The hub's proxy may be restarting.
        if (
          error instanceof ApiError ||
          Date.now() > heard + OUTAGE_PATIENCE_MS
        ) {
          throw error;
        }
        await sleep(POLL_MS);
      }
    }
  }

  private apply(status: Status): void {
    const { instance, ready, connected } = status;
    const dropped = this.frame?.connected && !connected;
    if (instance === null) {
      this.frame = null;
    } else if (this.frame?.instance !== instance || dropped) {
      const url = `${serverUrl(this.tool)}/?viewer=${VIEWER}`;
      this.frame = {
        url,
        instance,
        loaded: Date.now(),
        lastPicture: Date.now(),
        connected: false
      };
    } else {
      this.frame.connected = connected;
    }
    this.progress = ready ? null : status;
    this.note = status.note;
    this.warning = this.dismissed ? null : status.warning;
    this.report = this.unsent.report ?? status.report;
    if (this.isBlank(ready)) {
      if (this.transports.length > 1) {
        this.transports.shift();
        this.frame = null;
        this.start();
        return;
      }
      this.note = NO_PICTURE;
    }
    this.changed.emit();
  }

  private isBlank(ready: boolean): boolean {
    if (this.frame === null || this.transports[0] !== 'webrtc') {
      return false;
    }
    if (!ready || document.hidden || this.hasVideo()) {
      this.frame.lastPicture = Date.now();
    }
    return Date.now() > this.frame.lastPicture + PICTURE_PATIENCE_MS;
  }
}

function sleep(ms: number): Promise<void> {
  return new Promise(resolve => setTimeout(resolve, ms));
}
