import { ILabShell } from '@jupyterlab/application';
import { PageConfig } from '@jupyterlab/coreutils';

import { request } from './api';
import { Course } from './course';

/** The file that this page's address named. Lab changes the option later. */
const OPENED_ON = PageConfig.getOption('treePath');

/** Remembers the last lesson that the learner was in. The server opens there the next time. */
export function keepPlace(shell: ILabShell, course: Course): void {
  // While Lab restores its layout, tabs come to the front that the learner did not choose.
  let hasActed = false;
  for (const type of ['pointerdown', 'click', 'keydown']) {
    addEventListener(type, () => (hasActed = true), { capture: true });
  }
  let sending: Promise<unknown> = Promise.resolve();
  const note = () => {
    const path = course.lessonAt(course.currentPath)?.path;
    if (path && (hasActed || course.currentPath === OPENED_ON)) {
      course.set({ place: path });
      if (!course.session?.visiting) {
        sending = sending
          .then(() => request('PUT', 'place', { path }))
          .catch(console.warn);
      }
    }
  };
  shell.currentChanged.connect(note);
  note();
}
