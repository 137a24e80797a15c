// The form beside a hand-in: its versions, each exercise's points, and comments.
import {
  Children,
  formatTime,
  h,
  Input,
  setChildren,
  withCode
} from './dom.js';
import { rounded, STATES } from './mark-states.js';
import type { Mark, MarkedExercise } from './mark-types.js';

const MAX_COMMENT = 5000;
const VERDICTS = {
  right: ['Right', 'success'],
  wrong: ['Wrong', 'danger'],
  untouched: ['Untouched', 'secondary'],
  unchecked: ['Needs a person', 'warning'],
  '': ['Not marked', 'warning']
};

export interface Actions {
  openVersion(id: number): unknown;
  showCell(cell: number): void;
  giveBack: () => unknown;
  markAgain: () => unknown;
}

const badge = ([text, colour]: string[]) =>
  h(
    'span',
    { class: `badge bg-${colour}-subtle text-${colour}-emphasis` },
    text
  );

const commentBox = (name: string, label: string, text: string) =>
  h(
    'textarea',
    {
      class: 'form-control form-control-sm mt-1',
      name,
      rows: 1,
      maxlength: MAX_COMMENT,
      placeholder: label.replace(/ on .*/, ''),
      'aria-label': label
    },
    text
  );

export class MarkForm {
  private total = h('strong', { class: 'me-auto' });
  private asDrawn: string;

  constructor(
    private form: HTMLFormElement,
    readonly mark: Mark,
    private actions: Actions
  ) {
    setChildren(form, this.build());
    form.oninput = () => this.addUp();
    this.asDrawn = JSON.stringify(this.values);
    this.addUp();
  }

  /** The body of a request that saves it. */
  get values() {
    const typed = (kind: string) =>
      this.mark.exercises
        .map(({ id }, n) => [id, this.field(`${kind}-${n}`).value] as const)
        .filter(([, value]) => value);
    return {
      revision: this.mark.revision,
      points: Object.fromEntries(
        typed('points').map(([id, x]) => [id, +x] as const)
      ),
      comments: Object.fromEntries(typed('comment')),
      adjustment: +this.field('adjustment').value,
      comment: this.field('comment').value
    };
  }

  get isChanged(): boolean {
    return (
      JSON.stringify(this.values) !== this.asDrawn || !this.form.checkValidity()
    );
  }

  /** Go to the first exercise that has no points yet, or else to the first of all. */
  focus(): void {
    const open = this.mark.exercises.findIndex(
      each => (each.points ?? each.hub_points) === null
    );
    this.field(`points-${Math.max(open, 0)}`)?.focus();
  }

  private field(name: string): Input {
    return this.form.elements.namedItem(name) as Input;
  }

  private addUp(): void {
    const { points, adjustment } = this.values;
    const each = this.mark.exercises.map(x => points[x.id] ?? x.hub_points);
    const sum = each.reduce((a, b) => a + (b ?? 0), adjustment);
    const open = each.filter(x => x === null).length;
    this.total.textContent = open
      ? `${open} to mark`
      : `${rounded(Math.max(0, sum))} of ${this.mark.max_points}`;
  }

  private build(): Children[] {
    const { mark, actions } = this;
    const counts = mark.versions.some(x => x.id === mark.id && x.counts);
    const button = (label: string, onclick: () => unknown) =>
      h(
        'button',
        { class: 'btn btn-sm btn-secondary', type: 'button', onclick },
        label
      );
    return [
      this.versions(),
      mark.detail &&
        h('p', { class: 'alert alert-warning small p-2 mb-2' }, mark.detail),
      mark.exercises.map((each, n) => this.exercise(each, n)),
      h(
        'label',
        { class: 'd-flex align-items-center gap-2 small border-top pt-2' },
        h('span', { class: 'me-auto' }, 'Adjustment, such as −2 for lateness'),
        h('input', {
          class: 'form-control form-control-sm',
          type: 'number',
          step: 'any',
          name: 'adjustment',
          value: mark.adjustment || null
        })
      ),
      commentBox('comment', 'Overall comment', mark.comment),
      h(
        'footer',
        { class: 'py-2' },
        h(
          'div',
          { class: 'd-flex flex-wrap align-items-center gap-2' },
          this.total,
          h(
            'button',
            { class: 'btn btn-sm btn-primary' },
            counts ? 'Save' : 'Save, and count this version'
          ),
          counts && button('Return', actions.giveBack),
          button('Mark again', actions.markAgain)
        ),
        h(
          'p',
          { class: 'small text-body-secondary mt-1 mb-0', role: 'status' },
          counts && badge(STATES[mark.state]),
          mark.marker && ` Saved by ${mark.marker}.`,
          ' Ctrl+Enter saves and goes on; with Shift, back.'
        )
      )
    ];
  }

  private versions(): HTMLElement {
    const { id, versions } = this.mark;
    const select: HTMLSelectElement = h(
      'select',
      {
        class: 'form-select form-select-sm my-1 mb-2',
        'aria-label': 'Version',
        onchange: () => {
          const wanted = +select.value;
          select.value = `${id}`; // until the other has opened
          this.actions.openVersion(wanted);
        }
      },
      versions.map(each =>
        h(
          'option',
          { value: each.id, selected: each.id === id },
          [
            formatTime(each.taken),
            each.by === 'deadline' ? 'at the deadline' : 'handed in',
            each.state === 'empty' && 'empty',
            each.late && 'late',
            each.counts && versions.length > 1 && 'counts'
          ]
            .filter(Boolean)
            .join(', ')
        )
      )
    );
    return select;
  }

  private exercise(each: MarkedExercise, n: number): HTMLElement {
    const title = `${n + 1}. ${each.title}`;
    const isSettled = each.points !== null && each.hub_points === null;
    const row = h(
      'div',
      { class: 'border-top py-2' },
      h(
        'div',
        { class: 'd-flex align-items-center gap-2 small' },
        h('strong', {}, title),
        badge(isSettled ? ['By hand', 'secondary'] : VERDICTS[each.verdict]),
        h('input', {
          class: 'form-control form-control-sm ms-auto flex-shrink-0',
          type: 'number',
          step: 'any',
          min: 0,
          max: Math.max(each.max_points, each.points ?? 0),
          name: `points-${n}`,
          value: each.points,
          placeholder:
            each.hub_points === null ? '?' : rounded(each.hub_points),
          'aria-label': `Points for ${title}`
        }),
        h('span', { class: 'text-nowrap' }, `of ${each.max_points}`)
      ),
      each.reason &&
        h('div', { class: 'small text-body-secondary' }, withCode(each.reason)),
      commentBox(`comment-${n}`, `Comment on ${title}`, each.comment)
    );
    for (const type of ['focusin', 'click']) {
      row.addEventListener(
        type,
        () => each.cell !== null && this.actions.showCell(each.cell)
      );
    }
    return row;
  }
}
