// The table on the Learners tab: each learner's server, and a column for each lesson.
import {
  arrange,
  Attributes,
  Child,
  Children,
  EventAt,
  gib,
  h,
  Input,
  render
} from './dom.js';
import { nameOf, particularsOf } from './sections.js';
import {
  canBeHelped,
  describeProgress,
  progressKind,
  STATES,
  troubleOf
} from './summaries.js';
import type { Gpu, Learner, Lesson } from './types.js';

/** What the table's controls do. Each is given learners by name. */
interface Handlers {
  /** Null stands for all who are listed, on any page. */
  select(name: string | null, chosen: boolean): void;
  open(name: string): void;
  help(name: string): unknown;
  endHelp(name: string): unknown;
}

const WIDE_ONLY = { class: 'd-none d-sm-table-cell' };
const MARKS = { none: '', opened: '', stuck: '!', done: '✓' };

export class LearnerTable {
  private rows = new Map<string, HTMLTableRowElement>();

  constructor(
    private table: HTMLTableElement,
    private on: Handlers
  ) {}

  /** Update the table. Rows that have not changed stay in place, and so keep the focus. */
  draw(lessons: Lesson[], learners: Learner[], selected: Set<string>): void {
    const hasGpus = learners.some(each => each.gpus.length);
    const all =
      learners.length > 0 && learners.every(each => selected.has(each.name));
    this.table.classList.toggle('ach-long', lessons.length > 12);
    render(this.table.tHead!, [lessons, hasGpus, all], () => [
      this.heading(lessons, hasGpus, all)
    ]);
    const paths = lessons.map(each => each.path);
    const rows = learners.map(learner => {
      const row =
        this.rows.get(learner.name) ??
        h('tr', { 'data-learner': learner.name });
      const checked = selected.has(learner.name);
      this.rows.set(learner.name, row);
      render(row, [learner, checked, paths, hasGpus], () =>
        this.cells(learner, checked, lessons, hasGpus)
      );
      return row;
    });
    arrange(this.table.tBodies[0], rows);
  }

  private heading(
    lessons: Lesson[],
    hasGpus: boolean,
    all: boolean
  ): HTMLElement {
    const column = (text: Children, more?: Attributes) =>
      h('th', { scope: 'col', ...more }, text);
    return h(
      'tr',
      {},
      column([
        this.selectBox('Select all who are listed', all, null),
        'Learner'
      ]),
      column('State'),
      hasGpus && column('GPU'),
      column('Version', WIDE_ONLY),
      lessons.map(({ title }, n) =>
        column(`${n + 1}`, { class: 'ach-lesson', title })
      ),
      column('Trouble', { class: 'ps-3' }),
      column(h('span', { class: 'visually-hidden' }, 'Help'))
    );
  }

  private cells(
    learner: Learner,
    checked: boolean,
    lessons: Lesson[],
    hasGpus: boolean
  ): Children[] {
    const { name, detail } = learner;
    const { label, style } = STATES[learner.state];
    const isBad = troubleOf(learner) !== null;
    const trouble = troubleOf(learner) ?? detail;
    return [
      h(
        'th',
        { scope: 'row' },
        this.selectBox(`Select ${name}`, checked, name),
        h(
          'button',
          {
            class: 'btn btn-link ach-clipped',
            onclick: () => this.on.open(name)
          },
          nameOf(learner)
        ),
        h(
          'span',
          { class: 'small fw-normal text-body-secondary ms-2' },
          particularsOf(learner)
        ),
        learner.hand !== null &&
          h('span', { class: 'badge text-bg-warning ms-2' }, 'Hand up')
      ),
      h('td', {}, h('span', { class: `badge ${style}` }, label)),
      hasGpus && h('td', {}, learner.gpus.map(gpuLine)),
      h('td', WIDE_ONLY, version(learner)),
      lessons.map(lesson =>
        h('td', { class: 'ach-lesson' }, progressSquare(learner, lesson))
      ),
      h(
        'td',
        {
          class: `ps-3 ${isBad ? 'text-danger-emphasis' : 'text-body-secondary'}`
        },
        h(
          'span',
          { class: 'ach-clipped', title: trouble },
          trouble.split('\n')[0]
        )
      ),
      h('td', { class: 'text-end' }, this.helpButtons(learner))
    ];
  }

  private helpButtons(learner: Learner): Child[] {
    const { name, visitors, hand } = learner;
    const button = (
      text: string,
      label: string,
      style: string,
      onclick: () => unknown
    ) =>
      h(
        'button',
        { class: `btn btn-sm btn-${style} ms-1`, 'aria-label': label, onclick },
        text
      );
    const style = hand === null ? 'outline-secondary' : 'warning';
    return [
      visitors.length > 0 &&
        button('Done', `Done helping ${name}`, 'secondary', () =>
          this.on.endHelp(name)
        ),
      canBeHelped(learner) &&
        button('Help', `Help ${name}`, style, () => this.on.help(name))
    ];
  }

  private selectBox(
    label: string,
    checked: boolean,
    name: string | null
  ): Input {
    return h('input', {
      type: 'checkbox',
      class: 'form-check-input me-2',
      'aria-label': label,
      checked,
      onchange: ({ target }: EventAt<Input>) =>
        this.on.select(name, target.checked)
    });
  }
}

function gpuLine({ uuid, name, your_memory: own, ...gpu }: Gpu): HTMLElement {
  const memory = gpu.share ?? gpu.memory;
  const use =
    own === null || memory === null ? '' : `${gib(own)} of ${gib(memory)} GiB`;
  return h(
    'div',
    { title: uuid },
    name.replace(/^NVIDIA /, ''),
    h('span', { class: 'text-body-secondary ms-2' }, use)
  );
}

function version({
  commit,
  due_commit: due,
  state,
  old_image: oldImage
}: Learner): Child[] {
  const note = (text: string) =>
    h('span', { class: 'text-warning-emphasis ms-1' }, text);
  const behind = commit && commit !== due;
  return [
    h('span', { class: 'font-monospace' }, commit?.slice(0, 7)),
    behind && note(['in', 'ready'].includes(state) ? 'updating' : 'old'),
    oldImage && note('restart for its image')
  ];
}

function progressSquare(
  learner: Learner,
  { path, title }: Lesson
): HTMLElement {
  const progress = learner.progress[path];
  const label = `${title}: ${describeProgress(progress)}`;
  const square = h(
    'span',
    {
      class: 'ach-cell',
      role: 'img',
      title: label,
      'aria-label': label,
      'data-kind': progressKind(progress),
      'data-here': learner.state === 'in' && learner.lesson === path
    },
    MARKS[progressKind(progress)]
  );
  if (progress?.cells) {
    square.style.setProperty(
      '--run',
      `${(100 * progress.run) / progress.cells}%`
    );
  }
  return square;
}
