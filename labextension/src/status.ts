import { Notification } from '@jupyterlab/apputils';
import { Poll } from '@lumino/polling';

import { Disk, request, Status } from './api';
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
}

/** Follows the GPUs, the disk and the class, and warns before an idle server is stopped. */
export function watchStatus(course: Course): void {
  const gpuWarning = new Warning();
  const diskWarning = new Warning();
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
      const { gpus, disk, stops_in } = status;
      if (headline(disk) !== headline(course.disk)) {
        diskWarning.set(null); // A new one shows even if the last was dismissed.
        diskWarning.set(headline(disk));
      }
      course.set({ gpus, disk, class: status.class });
      gpuWarning.set(gpus.find(gpu => gpu.warning)?.warning ?? null);
      idleWarning.set(stops_in === null ? null : idleMessage(stops_in));
    }
  });
  course.changed.connect(() => {
    if (!course.hasServer) {
      [gpuWarning, diskWarning, idleWarning].forEach(each => each.set(null));
      if (course.disk) {
        course.set({ disk: null });
      }
    }
  });
  document.addEventListener('visibilitychange', () => void poll.refresh());
  noticePresenceIn(window);
}

/** Cut a message short for a notification. The panel shows all of it. */
function headline(disk: Disk | null): string | null {
  return disk?.warning?.split(/(?<=\.) /)[0] ?? null;
}

function idleMessage(seconds: number): string {
  const when =
    seconds > 90 ? `in ${Math.round(seconds / 60)} minutes` : 'shortly';
  return `Your server is idle, and will stop ${when}. Your files will be saved; variables will not.`;
}
