// The Help page, which shows a learner's JupyterLab to an instructor in a sandboxed frame.
import { call, messageOf, poll } from './api.js';
import { find } from './dom.js';

const POLL_MS = 2000;
const page = find('#ach-help');
const {
  class: name,
  learner,
  root,
  lab,
  guard
} = page.dataset as Record<string, string>;
const frame = find<HTMLIFrameElement>('iframe', page);
const status = find('#ach-status');
const unguarded = find('#ach-unguarded');
const done = find('#ach-done');

/** Install worker/help-guard.ts. That fails if the browser doesn't trust the hub's certificate. */
async function installGuard(): Promise<void> {
  const found = await navigator.serviceWorker.register(guard, { scope: '/' });
  const worker = (found.installing ?? found.waiting ?? found.active)!;
  while (worker.state !== 'activated') {
    if (worker.state === 'redundant') {
      throw new Error('The guard was replaced.');
    }
    await new Promise(next => (worker.onstatechange = next));
  }
}

function showLab(): void {
  unguarded.remove();
  frame.src = lab;
  frame.hidden = false;
}

function showVisitIsOver(): void {
  [frame, unguarded, done].forEach(each => each.remove());
  status.textContent =
    'This visit is over. Press Help on the board for another.';
}

find('button', unguarded).onclick = showLab;
done.onclick = () =>
  call('DELETE', `classes/${name}/visits/${encodeURIComponent(learner)}`).then(
    showVisitIsOver,
    error => (status.textContent = messageOf(error))
  );

(guard ? installGuard() : Promise.resolve()).then(
  showLab,
  () => (unguarded.hidden = false)
);

poll(async () => {
  const response = done.isConnected
    ? await fetch(`${root}api`).catch(() => null)
    : null;
  if (response?.status === 410) {
    showVisitIsOver();
  }
}, POLL_MS);
