import { Notification } from '@jupyterlab/apputils';
import { Poll } from '@lumino/polling';

import { HubNotice, request, Status } from './api';
import { Course } from './course';
import { noticePresenceIn, reportPresence } from './presence';

const POLL_MS = 5000;

/** A notification that stands while its cause does. Once dismissed, it waits for a new cause. */
class Warning {
  private id: string | null = null;
  private message: string | null = null;

  constructor(private actions: Notification.IAction[] = []) {}

  set(message: string | null): void {
    if (message === null && this.id !== null) {
      Notification.dismiss(this.id);
      this.id = null;
    } else if (message !== null && this.id === null) {
      this.id = Notification.warning(message, {
        autoClose: false,
        actions: this.actions
      });
    } else if (
      message !== null &&
      this.id !== null &&
      message !== this.message
    ) {
      Notification.update({ id: this.id, message });
    }
    this.message = message;
  }

  /** Like `set`, but a message that differs from the last shows even if that was dismissed. */
  renew(message: string | null): void {
    if (message !== this.message) {
      this.set(null);
      this.set(message);
    }
  }
}

/** Shows each of the hub's notices as a notification, for as long as the hub repeats it. */
class HubNotices {
  private shown = new Map<string, Warning>();

  set(notices: HubNotice[]): void {
    for (const { id } of notices) {
      this.shown.set(id, this.shown.get(id) ?? new Warning());
    }
    this.shown.forEach((warning, id) =>
      warning.set(headline(notices.find(each => each.id === id)?.message))
    );
  }
}

/** Follows the GPUs, the disk and the class, and warns before an idle server is stopped. */
export function watchStatus(course: Course, showGpus: () => void): void {
  const gpuWarning = new Warning([{ label: 'Show', callback: showGpus }]);
  const diskWarning = new Warning();
  const hubNotices = new HubNotices();
  const idleWarning = new Warning([
    {
      label: 'Keep working',
      callback: () => void reportPresence().then(() => poll.refresh())
    }
  ]);
  const poll: Poll = new Poll({
    name: 'ach-hub:status',
    frequency: { interval: POLL_MS, backoff: false },
    standby: 'when-hidden',
    factory: async () => {
      const status = await request<Status>('GET', 'status').catch(error => {
        idleWarning.set(null); // It may have stopped by now.
        throw error;
      });
      const { gpus, disk, notices, stops_in } = status;
      diskWarning.renew(headline(disk?.warning));
      gpuWarning.renew(headline(gpus.find(gpu => gpu.warning)?.warning));
      course.set({ gpus, disk, notices, class: status.class });
      hubNotices.set(notices);
      idleWarning.set(stops_in === null ? null : idleMessage(stops_in));
    }
  });
  course.changed.connect(() => {
    if (!course.hasServer) {
      [gpuWarning, diskWarning, idleWarning].forEach(each => each.set(null));
      hubNotices.set([]);
      if (course.disk) {
        course.set({ disk: null });
      }
    }
  });
  document.addEventListener('visibilitychange', () => void poll.refresh());
  noticePresenceIn(window);
}

/** Cut a message short for a notification. The panel shows all of it. */
function headline(message?: string | null): string | null {
  return message?.split(/(?<=\.) /)[0] ?? null;
}

function idleMessage(seconds: number): string {
  const when =
    seconds > 90 ? `in ${Math.round(seconds / 60)} minutes` : 'shortly';
  return `Your server is idle, and will stop ${when}. Your files will be saved; variables will not.`;
}
