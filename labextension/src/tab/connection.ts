import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import { serverUrl, Session, settings } from '../api';
import { Drafts, Saved } from './drafts';
import { requestFailed } from './workspace';

export type State =
  | 'connected'
  | 'unreachable'
  | 'stopped'
  /** The learner's server has another workspace now. */
  | 'elsewhere'
  /** A server has this workspace, but doesn't know this tab. */
  | 'logged-out'
  | 'restarted';

export type Reason =
  | 'idle'
  | 'asked'
  | 'instructor'
  | 'restart'
  | 'ended'
  | 'removed'
  | 'switch'
  | 'disk'
  | 'gpu'
  | 'budget'
  | 'session'
  | 'job';

const EAGER_MS = 2000;
const PATIENT_MS = 15_000;
const EAGER_FOR_MS = 120_000;
const PROBE_MS = 10_000;

/** Follows what has become of the server that this tab was loaded from. */
export class Connection {
  readonly changed = new Signal<this, void>(this);
  state: State = 'connected';
  /** Why the server stopped, if it could tell this tab. */
  reason: Reason | null = null;
  /** When a request first failed. It is null again once the server is known to answer. */
  lostAt: number | null = null;
  private socket: WebSocket | null = null;
  private poll = new Poll({
    name: 'ach-hub:connection',
    auto: false,
    frequency: { interval: EAGER_MS, backoff: false },
    standby: 'never', // A hidden tab has to hear of the next stop too.
    factory: () => this.look()
  });

  constructor(
    private server: string,
    private drafts: Drafts
  ) {
    this.listen();
    requestFailed.connect((_, { redirect }) => {
      if (redirect !== 'manual') {
        this.onTrouble(); // After a laptop's sleep, a socket may not know that it is dead.
      }
    });
    document.addEventListener('visibilitychange', () => {
      if (this.lostAt !== null) {
        void this.poll.refresh();
      }
    });
  }

  private listen(): void {
    const { wsUrl, token, appendToken } = settings;
    const query = appendToken ? URLExt.objectToQueryString({ token }) : '';
    const socket = new settings.WebSocket(
      URLExt.join(wsUrl, 'ach/api/tab') + query
    );
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      this.reason = (JSON.parse(data) as { stopping: Reason }).stopping;
      void this.saveThrough(socket);
    };
    socket.onclose = () => {
      this.socket = null;
      if (this.reason) {
        this.enter('stopped');
      }
      this.onTrouble();
    };
    this.socket = socket;
  }

  private async saveThrough(socket: WebSocket): Promise<void> {
    await this.drafts.keepStored(); // The server waits only a few seconds.
    await this.drafts.saveWith(
      draft =>
        new Promise(resolve => {
          socket.onmessage = ({ data }: MessageEvent<string>) =>
            resolve((JSON.parse(data) as { saved: Saved | null }).saved);
          socket.send(JSON.stringify(draft));
        })
    );
    socket.close();
  }

  private onTrouble(): void {
    if (this.lostAt === null) {
      this.lostAt = Date.now();
      void this.drafts.keepStored();
      void this.poll.schedule({ interval: EAGER_MS / 4, phase: 'started' });
    }
  }

  private async look(): Promise<void> {
    let state = await this.probe();
    const hasStopped = this.state === 'stopped' || this.state === 'elsewhere';
    if (state === 'connected' && this.reason) {
      state = 'stopped'; // It is on its way out.
    } else if (state === 'unreachable' && this.state !== 'connected') {
      state = this.state;
    } else if (state === 'logged-out' && hasStopped) {
      state = 'restarted'; // A new server knows none of the old one's tabs.
    }
    if (state === 'connected') {
      this.lostAt = null;
      await Promise.all([this.poll.stop(), this.drafts.forget()]);
      if (!this.socket) {
        this.listen();
      }
    }
    const isRecent = Date.now() < (this.lostAt ?? Infinity) + EAGER_FOR_MS;
    const interval = isRecent ? EAGER_MS : PATIENT_MS;
    this.poll.frequency = { ...this.poll.frequency, interval };
    this.enter(state);
  }

  private async probe(): Promise<State> {
    try {
      const response = await ServerConnection.makeRequest(
        serverUrl('ach/api/session'),
        { redirect: 'manual', signal: AbortSignal.timeout(PROBE_MS) },
        settings
      );
      if (response.ok) {
        const { server } = (await response.json()) as Session;
        return server === this.server ? 'connected' : 'restarted';
      }
      // With no route to a server, JupyterHub answers, and sends us to a page of its own.
      if (response.type === 'opaqueredirect') {
        return 'stopped';
      }
      const states: Record<number, State> = {
        403: 'logged-out',
        409: 'elsewhere'
      };
      return states[response.status] ?? 'unreachable';
    } catch {
      return 'unreachable';
    }
  }

  private enter(state: State): void {
    if (state !== this.state) {
      this.state = state;
      this.changed.emit();
    }
  }
}
