// The dialogs that set a timetable and give extensions. The hub reads every date, as typed.
import { call } from './api.js';
import type { Board } from './board.js';
import { openDialog } from './dialog.js';
import { field, h, Input } from './dom.js';
import { isInSection } from './sections.js';
import type { DatedLesson, NamedLesson, Timetable } from './timetable-types.js';

type Select = HTMLSelectElement;

const MAX_BYTES = 2 ** 20;
const EXAMPLE = 'Type dates like 2027-02-01 09:00 or 1 Feb 2027 9am.';
const COLUMNS = {
  release: 'Release',
  labs: 'Labs',
  deadline: 'Deadline',
  solution: 'Solution'
};
type Column = keyof typeof COLUMNS;
const NAMES = Object.keys(COLUMNS) as Column[];

export const hasDates = (lesson: DatedLesson) =>
  NAMES.some(name => lesson[name]?.length);

const dateInput = { autocomplete: 'off', spellcheck: 'false', maxlength: 1000 };

function zoneField({ time_zone: zone }: Timetable): HTMLElement {
  return field('Time zone', {
    name: 'zone',
    required: true,
    value: zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone
  });
}

function select(label: string, name: string, options: string[]): HTMLElement {
  return h(
    'label',
    { class: 'form-label d-block mb-3' },
    label,
    h(
      'select',
      { class: 'form-select mt-1', name },
      options.map(text => h('option', {}, text))
    )
  );
}

function datesOf(typed: (name: Column) => string): object {
  const { labs, ...others } = Object.fromEntries(
    NAMES.map(name => [name, typed(name)])
  );
  return { ...others, labs: labs.split(';') };
}

/** Show what a change would give, as a form that can still be corrected. */
async function review(board: Board, change: object): Promise<void> {
  const route = `classes/${board.name}/timetable`;
  const body = { ...change, preview: true };
  edit(board, await call<Timetable>('PUT', route, body));
}

export function edit(board: Board, table: Timetable): void {
  const inputs = table.lessons.map(lesson =>
    NAMES.map(name =>
      h('input', {
        ...dateInput,
        class: 'form-control form-control-sm',
        'aria-label': `${COLUMNS[name]} of ${lesson.title}`,
        value: [lesson[name] ?? []].flat().join('; ')
      })
    )
  );
  const headings = ['Lesson', ...Object.values(COLUMNS)];
  const { form } = openDialog<{ zone: Input }>({
    title: 'The timetable',
    body: [
      ...(table.notes ?? []).map(note =>
        h('p', { class: 'alert alert-info py-2' }, note)
      ),
      h(
        'p',
        {},
        `${EXAMPLE} Any may stay empty. Put semicolons between several labs.`
      ),
      zoneField(table),
      h(
        'div',
        { class: 'table-responsive' },
        h(
          'table',
          { class: 'table table-sm table-borderless align-middle mb-0' },
          h(
            'thead',
            {},
            h(
              'tr',
              {},
              headings.map(text => h('th', { scope: 'col' }, text))
            )
          ),
          h(
            'tbody',
            {},
            table.lessons.map(({ title }, n) =>
              h(
                'tr',
                {},
                h('th', { scope: 'row', class: 'fw-normal' }, title),
                inputs[n].map(input => h('td', {}, input))
              )
            )
          )
        )
      )
    ],
    confirm: 'Save',
    submit: ({ zone }) =>
      board.call('PUT', '/timetable', {
        time_zone: zone.value,
        lessons: table.lessons.map(({ lesson, tutorial }, n) => ({
          lesson,
          tutorial,
          ...datesOf(name => inputs[n][NAMES.indexOf(name)].value)
        }))
      })
  });
  form.parentElement!.classList.add('ach-timetable-dialog');
}

export function weekly(board: Board, table: Timetable): void {
  const titles = table.lessons.map(each => each.title);
  openDialog<Record<Column | 'zone', Input> & { first: Select }>({
    title: 'One lesson a week',
    body: [
      h(
        'p',
        {},
        `Give the first week's dates. Each later lesson gets them a week later. ${EXAMPLE}`
      ),
      select('From the lesson', 'first', titles),
      ...NAMES.map(name => field(COLUMNS[name], { ...dateInput, name })),
      zoneField(table)
    ],
    confirm: 'Review…',
    submit: controls => {
      const { lesson, tutorial } = table.lessons[controls.first.selectedIndex];
      return review(board, {
        time_zone: controls.zone.value,
        weekly: { lesson, tutorial, ...datesOf(name => controls[name].value) }
      });
    }
  });
}

export function fromFile(board: Board, table: Timetable): void {
  const orders = [null, 'day-first', 'month-first'];
  openDialog<{ file: Input; zone: Input; order: Select }>({
    title: 'A timetable from a file',
    body: [
      h(
        'p',
        {},
        'A CSV or Excel file with the column Lesson, and any of Release, Lab, Deadline and ' +
          'Solution. It takes the place of all dates.'
      ),
      field('File', { type: 'file', name: 'file', required: true }),
      zoneField(table),
      select('01/02/2027 means', 'order', [
        'Ask me if it matters',
        '1 February',
        'January 2'
      ])
    ],
    confirm: 'Review…',
    submit: async ({ file, zone, order }) => {
      const start = file.files![0].slice(0, MAX_BYTES + 1);
      const bytes = new Uint8Array(await start.arrayBuffer());
      await review(board, {
        file: btoa(Array.from(bytes, x => String.fromCharCode(x)).join('')),
        time_zone: zone.value,
        date_order: orders[order.selectedIndex]
      });
    }
  });
}

export function extend(board: Board, table: Timetable): void {
  const due = table.lessons.filter(each => each.deadline);
  const { controls } = openDialog<{ who: Input; until: Input; which: Select }>({
    title: 'Give an extension',
    body: [
      field('Learner', {
        name: 'who',
        list: 'ach-extendable',
        required: true,
        autocomplete: 'off'
      }),
      h(
        'datalist',
        { id: 'ach-extendable' },
        board.data.learners
          .filter(isInSection)
          .map(({ name }) => h('option', { value: name }))
      ),
      select(
        'Lesson',
        'which',
        due.map(each => `${each.title} (due ${each.deadline})`)
      ),
      field(`Until, in ${table.time_zone}`, {
        ...dateInput,
        name: 'until',
        required: true
      }),
      h('p', {}, `${EXAMPLE} The solution is held from them until then.`)
    ],
    confirm: 'Extend',
    submit: ({ who, which, until }) =>
      board.call('POST', '/extensions', {
        learners: [who.value],
        lesson: due[which.selectedIndex].lesson,
        tutorial: due[which.selectedIndex].tutorial,
        until: until.value
      })
  });
  const next = due.findIndex(each => each.deadline! > table.now);
  controls.which.selectedIndex = next < 0 ? due.length - 1 : next;
}

export function takeBack(
  board: Board,
  learner: string,
  { title, ...lesson }: NamedLesson
): void {
  openDialog({
    title: `Take back the extension of ${learner}?`,
    body: h(
      'p',
      {},
      `They get the class's deadline for ${title}. If that has passed, their work is kept now, ` +
        'unless it has been already.'
    ),
    confirm: 'Take it back',
    submit: () =>
      board.call('POST', '/extensions', {
        learners: [learner],
        ...lesson,
        until: null
      })
  });
}
