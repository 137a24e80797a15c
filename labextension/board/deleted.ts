// The deleted classes on the Classes page.
import { call, service } from './api.js';
import { confirmationField, openDialog } from './dialog.js';
import { find, formatTime, h, Input } from './dom.js';

function restore(name: string): void {
  openDialog({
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

function erase(name: string): void {
  openDialog<{ confirm: Input }>({
    title: "Erase everyone's work now?",
    body: [
      h(
        'p',
        {},
        "This erases the class's progress, its log and every learner's files in it, for good."
      ),
      confirmationField(name)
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

for (const row of document.querySelectorAll<HTMLElement>('[data-deleted]')) {
  const name = row.dataset.deleted!;
  const until = Number(row.dataset.until);
  find('time', row).textContent =
    until * 1000 > Date.now()
      ? `Kept until ${formatTime(until)}`
      : 'Being erased';
  find('[name=restore]', row).onclick = () => restore(name);
  find('[name=erase]', row).onclick = () => erase(name);
}
