import { request } from './api';

const EVERY_MS = 5000;
let reported = -Infinity;

export function reportPresence(): Promise<unknown> {
  reported = performance.now();
  return request('POST', 'activity').catch(() => null);
}

/** Report clicks, keys and scrolling, which keep the server alive. Polls and streams don't. */
export function noticePresenceIn(view: Window): void {
  const notice = () => {
    if (performance.now() > reported + EVERY_MS) {
      void reportPresence();
    }
  };
  for (const type of ['pointerdown', 'keydown', 'wheel']) {
    view.addEventListener(type, notice, { capture: true, passive: true });
  }
}
