import { call, poll } from './api.js';

const page = document.querySelector('#ach-help');
const { class: name, learner, root, lab, guard } = page.dataset;
const frame = page.querySelector('iframe');
const status = page.querySelector('#ach-status');
const unguarded = page.querySelector('#ach-unguarded');
const done = page.querySelector('#ach-done');

/** It fails where the browser doesn't trust the hub's certificate. */
async function installGuard() {
  const found = await navigator.serviceWorker.register(guard, { scope: '/' });
  const worker = found.installing ?? found.waiting ?? found.active;
  while (worker.state !== 'activated') {
    if (worker.state === 'redundant') {
      throw new Error('The guard was replaced.');
    }
    await new Promise(next => (worker.onstatechange = next));
  }
}

function showLab() {
  unguarded.remove();
  frame.src = lab;
  frame.hidden = false;
}

function showOver() {
  [frame, unguarded, done].forEach(each => each.remove());
  status.textContent =
    'This visit is over. Press Help on the board for another.';
}

unguarded.querySelector('button').addEventListener('click', showLab);
done.addEventListener('click', () =>
  call('DELETE', `classes/${name}/visits/${encodeURIComponent(learner)}`).then(
    showOver,
    error => (status.textContent = error.message)
  )
);

Promise.resolve(guard && installGuard()).then(
  showLab,
  () => (unguarded.hidden = false)
);

poll(async () => {
  const response =
    done.isConnected && (await fetch(`${root}api`).catch(() => null));
  if (response?.status === 410) {
    showOver();
  }
}, 2000);
