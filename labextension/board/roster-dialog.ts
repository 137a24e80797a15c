// The board's Roster dialog: a new list, and what can be done with those who were removed.
import { service } from './api.js';
import type { Board } from './board.js';
import { confirmationField, openDialog } from './dialog.js';
import { copyOfTemplate, h, Input } from './dom.js';
import { RosterField } from './roster.js';

const routeOf = (name: string) => `/learners/${encodeURIComponent(name)}`;

export const exportLink = (board: Board, name: string, style = 'me-2') =>
  h(
    'a',
    {
      class: `btn btn-outline-secondary ${style}`,
      'aria-label': `Export all about ${name}`,
      href: new URL(`api/classes/${board.name}${routeOf(name)}`, service)
    },
    'Export'
  );

export function roster(board: Board): void {
  const button = (text: string, label: string, onclick: () => unknown) =>
    h(
      'button',
      {
        type: 'button',
        class: 'btn btn-sm btn-outline-secondary',
        'aria-label': label,
        onclick
      },
      text
    );
  const takeBack = (name: string): Promise<void> =>
    dialog.attempt(async () => {
      await board.call('POST', '/take-back', { learners: [name] });
      dialog.close();
    });
  const removed = board.data.removed.map(name =>
    h(
      'li',
      { class: 'list-group-item d-flex gap-2 align-items-center py-1' },
      h('span', { class: 'flex-grow-1 text-break' }, name),
      button('Take back', `Take back ${name}`, () => takeBack(name)),
      exportLink(board, name, 'btn-sm'),
      button('Erase…', `Erase ${name}`, (): void => {
        dialog.close();
        erase(board, name);
      })
    )
  );
  const dialog = openDialog<{ drop?: Input }>({
    title: 'Add learners',
    body: [
      copyOfTemplate('#ach-roster-fields'),
      removed.length > 0 &&
        h('h3', { class: 'h6' }, 'Removed, and left out of any roster'),
      removed.length > 0 && h('ul', { class: 'list-group' }, removed)
    ],
    confirm: 'Add',
    async submit({ drop }) {
      // Only those whom the preview has shown, even if the class has changed since.
      const dropped = drop?.checked ? added.dropped : [];
      const body = { ...(await added.value()), drop: dropped };
      await board.call('POST', '/roster', body);
    }
  });
  const added: RosterField = new RosterField(
    dialog.form,
    `classes/${board.name}/roster-preview`
  );
}

function erase(board: Board, name: string): void {
  openDialog<{ confirm: Input }>({
    title: `Erase ${name}?`,
    body: [
      h(
        'p',
        {},
        'Their files, hand-ins, marks, progress and log entries in this class are erased for good.'
      ),
      confirmationField(name)
    ],
    confirm: 'Erase',
    danger: true,
    submit: ({ confirm }) =>
      board.call('DELETE', routeOf(name), { confirm: confirm.value.trim() })
  });
}
