// The deleted classes on the Classes page.
import { call, service } from './api.js';
import { ask, clock, field, h } from './dom.js';

function restore(name) {
  ask({
    title: `Restore ${name}?`,
    body: h(
      'p',
      {},
      'It comes back as an ended class, with all its work, and holds the solutions that it held.'
    ),
    confirm: 'Restore',
    async submit() {
      await call('POST', `deleted-classes/${name}/restore`);
      location.assign(new URL(`classes/${name}`, service));
    }
  });
}

function erase(name) {
  ask({
    title: "Erase everyone's work now?",
    body: [
      h(
        'p',
        {},
        "This erases the class's progress, its log and every learner's files in it, for good."
      ),
      field(`Type ${name} to confirm`, {
        name: 'confirm',
        required: true,
        autocomplete: 'off'
      })
    ],
    confirm: 'Erase for good',
    danger: true,
    async submit({ confirm }) {
      await call('DELETE', `deleted-classes/${name}`, {
        confirm: confirm.value.trim()
      });
      location.reload();
    }
  });
}

for (const row of document.querySelectorAll('[data-deleted]')) {
  const { deleted: name, until } = row.dataset;
  row.querySelector('time').textContent =
    until * 1000 > Date.now() ? `Kept until ${clock(until)}` : 'Being erased';
  row.querySelector('[name=restore]').onclick = () => restore(name);
  row.querySelector('[name=erase]').onclick = () => erase(name);
}
