import { PathExt } from '@jupyterlab/coreutils';
import { ReactWidget, UseSignal } from '@jupyterlab/ui-components';
import { Message } from '@lumino/messaging';
import { Signal } from '@lumino/signaling';
import { Widget } from '@lumino/widgets';
import React from 'react';

import { Tool } from '../api';
import { noticePresenceIn } from '../presence';
import { TOOLS } from './tools';
import { Failure, StreamerRequest, Viewing } from './viewing';

const UNSEEN_MS = 60_000;
const LEAST_WIDTH = 1180;
const LEAST_ZOOM = 0.6;
const ELSEWHERE = 423;
/** The statuses of failures that may pass: no answer, another tab, or a full or restarting hub. */
const MAY_HAVE_PASSED = [0, ELSEWHERE, 503];
const BEYOND_A_RESTART = [400, 404, 501];

/** One tool's tab. Its frame exists only while someone can see it, or could a moment ago. */
export class NsightTab extends ReactWidget {
  readonly reportChanged = new Signal<this, void>(this);
  private viewing: Viewing;
  private frame = React.createRef<HTMLIFrameElement>();
  private unseen = 0;
  private laidOut = false;

  /** `shown` is the report that this tab had before the page was reloaded. */
  constructor(
    readonly tool: Tool,
    private download: (path: string) => void,
    restored: Promise<void>,
    shown: string | null = null
  ) {
    super();
    this.id = `ach-streamer-${tool}`;
    this.addClass('ach-nsight');
    this.node.tabIndex = -1;
    this.title.label = TOOLS[tool].label;
    this.title.icon = TOOLS[tool].icon;
    this.title.closable = true;
    this.viewing = new Viewing(tool, () => {
      const videos =
        this.frame.current?.contentDocument?.querySelectorAll('video');
      return Array.from(videos ?? []).some(video => video.videoWidth > 0);
    });
    this.viewing.report = shown;
    this.viewing.changed.connect(({ report }) => {
      if (report !== shown) {
        shown = report;
        this.reportChanged.emit();
      }
    });
    document.addEventListener('visibilitychange', this.watch);
    // While Lab restores its layout, every tab is in front for a moment.
    void restored.then(() => {
      this.laidOut = true;
      this.watch();
    });
  }

  get report(): string | null {
    return this.viewing.report;
  }

  open(request: StreamerRequest): void {
    this.viewing.addRequest(request);
    if (this.isSeen || this.viewing.active) {
      this.viewing.start();
    }
  }

  dispose(): void {
    document.removeEventListener('visibilitychange', this.watch);
    clearTimeout(this.unseen);
    this.viewing.stop();
    super.dispose();
  }

  protected render(): JSX.Element {
    return (
      <UseSignal signal={this.viewing.changed}>{() => this.body()}</UseSignal>
    );
  }

  protected onAfterAttach(message: Message): void {
    super.onAfterAttach(message);
    this.watch();
  }

  protected onAfterShow(): void {
    this.watch();
  }

  protected onAfterHide(): void {
    this.watch();
  }

  /** Shrink the picture to fit the tab, because Nsight cuts its window off on a narrow screen. */
  protected onResize({ width }: Widget.ResizeMessage): void {
    const room = width < 0 ? this.node.offsetWidth : width;
    const zoom = Math.min(1, Math.max(LEAST_ZOOM, room / LEAST_WIDTH));
    this.node.style.setProperty('--ach-zoom', String(zoom));
    this.node.style.setProperty('--ach-least-width', `${LEAST_WIDTH - 4}px`);
  }

  protected onActivateRequest(): void {
    (this.frame.current ?? this.node).focus();
  }

  protected onCloseRequest(): void {
    this.dispose();
  }

  private get isSeen(): boolean {
    return this.laidOut && this.isVisible && !document.hidden;
  }

  private watch = (): void => {
    clearTimeout(this.unseen);
    const { active, failure } = this.viewing;
    if (!this.isSeen) {
      this.unseen = window.setTimeout(() => this.viewing.stop(), UNSEEN_MS);
    } else if (
      !active &&
      (!failure || MAY_HAVE_PASSED.includes(failure.status))
    ) {
      this.open({});
    }
  };

  private onFrameLoad = (): void => {
    const inside = this.frame.current?.contentWindow;
    if (!inside) {
      return;
    }
    noticePresenceIn(inside);
    // Selkies turns smoothing off, which ruins text in a picture that is shrunk.
    const smooth = document.createElement('style');
    smooth.textContent = 'video, canvas { image-rendering: auto !important }';
    inside.document.head.append(smooth);
    // Selkies cancels the click, which would have brought the keyboard along.
    inside.addEventListener('pointerdown', () => inside.focus(), true);
    if (this.node.contains(document.activeElement)) {
      inside.focus();
    }
  };

  private body(): JSX.Element {
    const { report, note, warning, frame, progress, failure } = this.viewing;
    return (
      <>
        <div className="ach-nsight-bar">
          <strong title={report ?? ''}>
            {report && PathExt.basename(report)}
          </strong>
          <span role="status" title={note ?? ''}>
            {note}
          </span>
          {!failure && this.actions(null)}
        </div>
        {warning && (
          <div className="ach-nsight-warning" role="alert">
            <p>{warning}</p>
            <button
              className="ach-button"
              onClick={() => this.viewing.dismissWarning()}
            >
              Dismiss
            </button>
          </div>
        )}
        {/* In a narrow window it scrolls, which the keyboard must be able to do. */}
        <div className="ach-nsight-stage" tabIndex={0}>
          {frame && (
            <iframe
              key={frame.loaded}
              ref={this.frame}
              title={this.title.label}
              src={frame.url}
              allow="autoplay; clipboard-write"
              sandbox="allow-same-origin allow-scripts allow-pointer-lock"
              onLoad={this.onFrameLoad}
            />
          )}
          {progress && (
            <div className="ach-nsight-cover" role="status">
              <p>{progress.step}</p>
              <progress
                aria-label={progress.step}
                value={progress.fraction ?? undefined}
              />
            </div>
          )}
          {failure && (
            <div className="ach-nsight-cover" role="alert">
              <p>{failure.message}</p>
              {failure.log && <pre>{failure.log}</pre>}
              <p>{this.actions(failure)}</p>
            </div>
          )}
        </div>
      </>
    );
  }

  private actions(failure: Failure | null): JSX.Element {
    const { report } = this.viewing;
    const button = (label: string, act: () => void) => (
      <button className="ach-button" onClick={act}>
        {label}
      </button>
    );
    const status = failure?.status ?? 0;
    return (
      <>
        {status === ELSEWHERE &&
          button('Show it here', () => this.open({ take_over: true }))}
        {!BEYOND_A_RESTART.includes(status) &&
          button('Restart', () =>
            this.open({
              restart: true,
              take_over: true,
              ...(report && { report })
            })
          )}
        {report && button('Download the report', () => this.download(report))}
      </>
    );
  }
}
