import { JupyterFrontEnd } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { Poll } from '@lumino/polling';

import { Report, request } from './api';
import { Command } from './commands';
import { Course } from './course';
import { whileBlocked } from './dialogs';
import { OpenDocuments } from './documents';

const POLL_MS = 30_000;
const UPDATED_EVENT = 'https://ach-hub.invalid/events/updated';

/** Notices updates, and runs whatever rewrites the learner's files, one at a time. */
export class Updates {
  private queue: Promise<unknown> = Promise.resolve();
  private notice: string | null = null;

  /** `shown` is the revision that the open documents were read from. */
  constructor(
    private app: JupyterFrontEnd,
    private course: Course,
    private documents: OpenDocuments,
    private shown: string
  ) {}

  watch(): void {
    const poll = new Poll({
      name: 'ach-hub:updates',
      frequency: { interval: POLL_MS, backoff: false },
      standby: 'when-hidden',
      factory: () => this.look()
    });
    document.addEventListener('visibilitychange', () => void poll.refresh());
    this.course.changed.connect(({ hasServer, updateReady }) => {
      if (updateReady && !hasServer) {
        this.announce(false); // The next start brings it.
      }
    });
    // An update can also come from another tab, or from the hub.
    this.app.serviceManager.events.stream.connect((_, event) => {
      if (event.schema_id === UPDATED_EVENT) {
        this.follow().catch(console.error);
      }
    });
  }

  async saveAll(): Promise<void> {
    await this.follow();
    await this.inTurn(() => this.documents.saveAll());
  }

  async rewrite(title: string, route: string, body?: object): Promise<Report> {
    await this.saveAll(); // Before blocking: Lab may have a question of its own.
    return this.inTurn(() =>
      this.afterChange(title, () => request<Report>('POST', route, body))
    );
  }

  private async look(): Promise<void> {
    await this.follow();
    if (!this.course.session?.class) {
      // A class's updates arrive by themselves.
      const { ready } = await request<{ ready: boolean }>('GET', 'update');
      this.announce(ready);
    }
  }

  private follow(): Promise<void> {
    return this.inTurn(async () => {
      const { revision } = await this.course.load();
      if (revision !== this.shown) {
        await this.afterChange('Showing the updated lessons…', () =>
          Promise.resolve({ changes: [] })
        );
      }
    });
  }

  private async afterChange(
    title: string,
    change: () => Promise<Report>
  ): Promise<Report> {
    const [result, moved] = await whileBlocked(title, async () => {
      const result = await change();
      const replaced = result.changes
        .filter(each => each.outcome === 'restored')
        .map(each => each.path);
      const { revision } = await this.course.load();
      const moved = await this.documents.catchUp(this.shown, replaced);
      if (revision !== this.shown) {
        this.announce(false);
      }
      this.shown = revision;
      return [result, moved] as const;
    });
    this.documents.open(moved); // Only now can they take the focus.
    return result;
  }

  private announce(ready: boolean): void {
    this.course.set({ updateReady: ready });
    if (ready && this.notice === null) {
      const callback = () => void this.app.commands.execute(Command.update);
      this.notice = Notification.info('The lessons have an update.', {
        autoClose: 8000,
        actions: [{ label: 'Update', callback }]
      });
    } else if (!ready && this.notice !== null) {
      Notification.dismiss(this.notice);
      this.notice = null;
    }
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => undefined);
    return result;
  }
}
