// The fields that the page for a new class shares with the board's dialogs. _fields.html has their HTML.
import { send } from './api.js';
import type { Attempt } from './dialog.js';
import { count, find, h, Input } from './dom.js';
import type { JobOption, Lesson, Switch, Syllabus, Tutorial } from './types.js';

export type RuleControls = Record<Switch | 'head_count', Input> &
  Partial<Record<JobOption, Input>> & { gpus: HTMLSelectElement };

/** What an exported syllabus is made from, apart from its lessons. */
interface Source {
  tutorial: string;
  ref: string | null;
  title: string;
}

const COMPOSED = '/own'; // No syllabus's name has a slash.
export const SWITCHES: Switch[] = [
  'exclusive',
  'hold_solutions',
  'class_only',
  'roster_only'
];

const JOB_OPTIONS: JobOption[] = ['partition', 'account', 'reservation', 'qos'];

/** The fields for the job options that the operator lets a class name. */
export function jobFields(controls: RuleControls): [JobOption, Input][] {
  return JOB_OPTIONS.flatMap(name =>
    controls[name] ? [[name, controls[name]]] : []
  );
}

/** Read the numbers, the job options and the check boxes, as settings for the API. */
export function readRules(controls: RuleControls) {
  const gpus = controls.gpus.value;
  return {
    gpus: gpus === '' ? null : Number(gpus),
    head_count: Number(controls.head_count.value) || null,
    ...Object.fromEntries(
      jobFields(controls).map(([name, field]) => [
        name,
        field.value.trim() || null
      ])
    ),
    ...Object.fromEntries(SWITCHES.map(name => [name, controls[name].checked]))
  };
}

/** Chooses one of a tutorial's syllabi, or composes one by ticking and ordering lessons. */
export class SyllabusField {
  tutorial?: Tutorial;
  private select: HTMLSelectElement;
  private composer: HTMLElement;
  private list: HTMLElement;

  constructor(form: HTMLFormElement, source: () => Source, attempt: Attempt) {
    this.select = find('[name=syllabus]', form);
    this.composer = find('.ach-composer', form);
    this.list = find('ol', this.composer);
    this.select.addEventListener('change', () => this.updateComposer());
    find('[name=export]', form).onclick = () =>
      attempt(() => this.export(source()));
  }

  /** List a tutorial's syllabi. Choose the one named `syllabus`, or else compose `lessons`. */
  offer(tutorial: Tutorial, syllabus: string, lessons: string[] | null): void {
    this.tutorial = tutorial;
    const total = tutorial.lessons.length;
    this.select.replaceChildren(
      ...tutorial.syllabi.map(({ name, title, lessons }) =>
        h(
          'option',
          { value: name },
          `${title} (${count(lessons.length, 'lesson')})`
        )
      ),
      h(
        'option',
        { value: '' },
        total > 1 ? `All ${total} lessons` : 'Its one lesson'
      ),
      h('option', { value: COMPOSED }, 'Compose my own…')
    );
    this.select.value = lessons ? COMPOSED : syllabus;
    if (this.select.selectedIndex < 0) {
      this.select.selectedIndex = 0;
    }
    this.listLessons(lessons ?? []);
    this.updateComposer();
  }

  get title(): string {
    return (this.named ?? this.tutorial)?.title ?? '';
  }

  /** The choice, as settings for the API. */
  get value(): { syllabus: string | null; lessons: string[] } {
    if (this.select.value !== COMPOSED) {
      return { syllabus: this.select.value || null, lessons: [] };
    }
    if (!this.ticked) {
      throw new Error('Tick at least one lesson.');
    }
    return { syllabus: null, lessons: this.ticked };
  }

  /** The paths of a composed syllabus. It is null if none is ticked, or none is being composed. */
  get ticked(): string[] | null {
    const boxes = [...this.list.querySelectorAll<Input>(':checked')];
    return boxes.length && !this.composer.hidden
      ? boxes.map(box => box.value)
      : null;
  }

  /** The chosen syllabus, if it is one of the tutorial's own. */
  get named(): Syllabus | undefined {
    return this.tutorial?.syllabi.find(each => each.name === this.select.value);
  }

  /** Show or hide the composer. It starts from the syllabus that was last chosen. */
  private updateComposer(): void {
    this.composer.hidden = this.select.value !== COMPOSED;
    if (this.composer.hidden) {
      this.listLessons(this.named?.lessons ?? []);
    }
  }

  /** List the ticked lessons in their order, and then the rest. */
  private listLessons(ticked: string[]): void {
    const place = ({ path }: Lesson) =>
      ticked.includes(path) ? ticked.indexOf(path) : ticked.length;
    const lessons = [...(this.tutorial?.lessons ?? [])].sort(
      (a, b) => place(a) - place(b)
    );
    this.list.replaceChildren(
      ...lessons.map(each => lessonRow(each, ticked.includes(each.path)))
    );
  }

  private async export(source: Source): Promise<void> {
    const body = { ...source, lessons: this.value.lessons };
    const file = await (await send('POST', 'syllabus.ipynb', body)).blob();
    const name = source.title.toLowerCase().replace(/[^\p{L}\d]+/gu, '_');
    h('a', {
      href: URL.createObjectURL(file),
      download: `${name}.ipynb`
    }).click();
  }
}

function lessonRow({ path, title }: Lesson, checked: boolean): HTMLElement {
  // It is the neighbouring row that moves, so that the button keeps the focus.
  const moveButton = (direction: string, arrow: string, move: () => unknown) =>
    h(
      'button',
      {
        type: 'button',
        class: 'btn btn-sm btn-outline-secondary py-0',
        'aria-label': `Move ${title} ${direction}`,
        onclick: () => {
          move();
          row.scrollIntoView({ block: 'nearest' });
        }
      },
      arrow
    );
  const row: HTMLElement = h(
    'li',
    { class: 'list-group-item d-flex gap-2 align-items-center py-1' },
    h(
      'label',
      { class: 'flex-grow-1', title: path },
      h('input', {
        class: 'form-check-input me-2',
        type: 'checkbox',
        value: path,
        checked
      }),
      title
    ),
    moveButton(
      'up',
      '↑',
      () => row.previousSibling && row.after(row.previousSibling)
    ),
    moveButton(
      'down',
      '↓',
      () => row.nextSibling && row.before(row.nextSibling)
    )
  );
  return row;
}
