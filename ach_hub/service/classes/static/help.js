import { call, poll } from './api.js';

const page = document.querySelector('#ach-help');
const { class: name, learner, root } = page.dataset;
const status = page.querySelector('#ach-status');
const done = page.querySelector('#ach-done');

function showOver() {
  page.querySelector('iframe')?.remove();
  done.remove();
  status.textContent =
    'This visit is over. Press Help on the board for another.';
}

done.addEventListener('click', () =>
  call('DELETE', `classes/${name}/visits/${encodeURIComponent(learner)}`).then(
    showOver,
    error => (status.textContent = error.message)
  )
);

poll(async () => {
  const response =
    done.isConnected && (await fetch(`${root}api`).catch(() => null));
  if (response?.status === 410) {
    showOver();
  }
}, 2000);
