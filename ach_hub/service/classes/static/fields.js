// The fields that the page for a new class shares with the board's dialogs.
import { send } from './api.js';
import { count, h } from './dom.js';

const OWN = '/own'; // No syllabus's name has a slash.
export const SWITCHES = [
  'exclusive',
  'hold_solutions',
  'class_only',
  'roster_only'
];

export function rules(controls) {
  const gpus = controls.gpus.value;
  return {
    gpus: gpus === '' ? null : Number(gpus),
    ...Object.fromEntries(SWITCHES.map(name => [name, controls[name].checked]))
  };
}

/** Chooses one of a tutorial's syllabi, or composes one by ticking and ordering lessons. */
export class SyllabusField {
  /** `source` gives the tutorial, ref and title for an export. */
  constructor(form, source, attempt) {
    this.select = form.elements.syllabus;
    this.composer = form.querySelector('.ach-composer');
    this.list = this.composer.querySelector('ol');
    this.select.addEventListener('change', () => this.follow());
    form.elements.export.onclick = () => attempt(() => this.export(source()));
  }

  offer(tutorial, syllabus, lessons) {
    this.tutorial = tutorial;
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
        `All ${count(tutorial.lessons.length, 'lesson')}`
      ),
      h('option', { value: OWN }, 'Compose my own…')
    );
    this.select.value = lessons ? OWN : syllabus;
    if (this.select.selectedIndex < 0) {
      this.select.selectedIndex = 0;
    }
    this.arrange(lessons ?? []);
    this.follow();
  }

  get title() {
    return (this.named ?? this.tutorial).title;
  }

  get value() {
    if (this.select.value !== OWN) {
      return { syllabus: this.select.value || null, lessons: [] };
    }
    if (!this.ticked) {
      throw new Error('Tick at least one lesson.');
    }
    return { syllabus: null, lessons: this.ticked };
  }

  /** The paths of a composed syllabus. Null with none ticked, or another chosen. */
  get ticked() {
    const boxes = [...this.list.querySelectorAll(':checked')];
    return boxes.length && !this.composer.hidden
      ? boxes.map(box => box.value)
      : null;
  }

  get named() {
    return this.tutorial.syllabi.find(each => each.name === this.select.value);
  }

  /** Composing starts from the syllabus that was last chosen. */
  follow() {
    this.composer.hidden = this.select.value !== OWN;
    if (this.composer.hidden) {
      this.arrange(this.named?.lessons ?? []);
    }
  }

  arrange(ticked) {
    const place = ({ path }) =>
      ticked.includes(path) ? ticked.indexOf(path) : ticked.length;
    const lessons = [...this.tutorial.lessons].sort(
      (a, b) => place(a) - place(b)
    );
    this.list.replaceChildren(
      ...lessons.map(each => lessonRow(each, ticked.includes(each.path)))
    );
  }

  async export(source) {
    const body = { ...source, lessons: this.value.lessons };
    const file = await (await send('POST', 'syllabus.ipynb', body)).blob();
    const name = source.title.toLowerCase().replace(/[^\p{L}\d]+/gu, '_');
    h('a', {
      href: URL.createObjectURL(file),
      download: `${name}.ipynb`
    }).click();
  }
}

function lessonRow({ path, title }, checked) {
  // The neighbour moves, so that the button keeps the focus.
  const mover = (word, sign, move) =>
    h(
      'button',
      {
        type: 'button',
        class: 'btn btn-sm btn-outline-secondary py-0',
        'aria-label': `Move ${title} ${word}`,
        onclick: () => {
          move();
          row.scrollIntoView({ block: 'nearest' });
        }
      },
      sign
    );
  const row = h(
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
    mover(
      'up',
      '↑',
      () => row.previousSibling && row.after(row.previousSibling)
    ),
    mover('down', '↓', () => row.nextSibling && row.before(row.nextSibling))
  );
  return row;
}
