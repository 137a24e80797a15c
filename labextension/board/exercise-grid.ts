// The grid of learners against exercises. It is one stop for the Tab key, and arrows move in it.
import { arrange, h, render, showText } from './dom.js';
import { nameOf } from './sections.js';
import { Column, VERDICTS } from './summaries.js';
import type { Learner } from './types.js';

/** What a click opens: a learner, an exercise, or the square where the two meet. */
type Open = (name: string | undefined, column: Column | undefined) => void;

/** Up to this many columns have room for their titles, on a laptop. */
const FEW = 14;
const LABELS = Object.fromEntries(
  Object.values(VERDICTS).map(({ letter, label }) => [letter, label])
);
const COUNTED = ['right', 'wrong'] as const;
const STEPS: Partial<Record<string, [rows: number, columns: number]>> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [0, -Infinity],
  End: [0, Infinity]
};

export class ExerciseGrid {
  private rows = new Map<string, HTMLTableRowElement>();
  private columns: Column[] = [];
  private layout = '';
  private tabStop: HTMLTableCellElement | null = null;

  constructor(
    private table: HTMLTableElement,
    private open: Open
  ) {
    table.onclick = ({ target }) => this.activate(cellAt(target));
    table.onkeydown = event => this.press(event);
  }

  /** Change only the squares that differ. `first` is the first column's place in `results`. */
  draw(columns: Column[], first: number, learners: Learner[]): void {
    const { table } = this;
    const hadFocus = table.contains(document.activeElement);
    const layout = JSON.stringify(
      columns.map(({ lesson, exercise, number }) => [
        [lesson.title, lesson.key?.state, number],
        [exercise.id, exercise.title, exercise.uncheckable]
      ])
    );
    if (layout !== this.layout) {
      this.rows.clear();
    }
    [this.columns, this.layout] = [columns, layout];
    table.style.setProperty('--columns', `${columns.length}`);
    render(table.tHead!, layout, () => this.headings());
    COUNTED.forEach((verdict, n) => {
      const { cells } = table.tHead!.rows[2 + n];
      columns.forEach(({ exercise }, m) => {
        const text = `${exercise.counts[verdict] || ''}`;
        if (cells[m + 1].textContent !== text) {
          cells[m + 1].textContent = text;
        }
      });
    });
    this.rows = new Map(
      learners.map(each => [each.name, this.row(each, first)])
    );
    arrange(table.tBodies[0], [...this.rows.values()]);
    if (!this.tabStop?.isConnected) {
      this.stopAt(table.rows[1].cells[1] ?? null, hadFocus);
    }
  }

  /** Scroll sideways to the first exercise of a lesson. */
  reveal(path: string): void {
    const { cells } = this.table.rows[1];
    const place = this.columns.findIndex(each => each.lesson.path === path);
    if (place > 0) {
      const frame = this.table.parentElement!;
      frame.scrollLeft = cells[place + 1].offsetLeft - frame.clientWidth / 2;
    }
  }

  private headings(): HTMLElement[] {
    const { columns } = this;
    const lessons = columns.filter(startsLesson).map(({ lesson, number }) => {
      const title = `${parseInt(number)}. ${lesson.title}`;
      return h(
        'th',
        { scope: 'colgroup', colspan: lesson.exercises.length, title },
        h('div', {}, title)
      );
    });
    const exercises = columns.map(column => {
      const { exercise, lesson, number } = column;
      const isUncheckable = Boolean(lesson.key ?? exercise.uncheckable);
      const title = `${number} ${exercise.title}${isUncheckable ? " (can't be checked)" : ''}`;
      return h(
        'th',
        {
          scope: 'col',
          title,
          'aria-label': title,
          'data-first': startsLesson(column),
          'data-uncheckable': isUncheckable
        },
        number.split('.')[1],
        columns.length <= FEW &&
          h('div', {}, exercise.title.replace(/^exercise[\d .]*: */i, ''))
      );
    });
    return [
      h('tr', { class: 'ach-groups' }, h('td'), lessons),
      h('tr', {}, h('th', { scope: 'col' }, 'Learner'), exercises),
      ...COUNTED.map(verdict =>
        h(
          'tr',
          { class: 'ach-counts', 'data-verdict': verdict },
          h('th', { scope: 'row' }, VERDICTS[verdict].label),
          this.emptyCells()
        )
      )
    ];
  }

  private emptyCells(): HTMLElement[] {
    return this.columns.map(each =>
      h('td', { 'data-first': startsLesson(each) })
    );
  }

  private row(learner: Learner, first: number): HTMLTableRowElement {
    const { name, results } = learner;
    const row =
      this.rows.get(name) ??
      h(
        'tr',
        { 'data-name': name },
        h('th', { scope: 'row', title: name }, h('div', {}, name)),
        this.emptyCells()
      );
    showText(row.cells[0].firstElementChild as HTMLElement, nameOf(learner));
    const letters = results.slice(first, first + this.columns.length);
    const before = row.dataset.letters ?? '';
    if (letters !== before) {
      row.dataset.letters = letters;
      [...letters].forEach((letter, n) => {
        if (letter !== before[n]) {
          row.cells[n + 1].dataset.result = letter;
          row.cells[n + 1].ariaLabel = LABELS[letter];
        }
      });
    }
    return row;
  }

  private stopAt(cell: HTMLTableCellElement | null, focus: boolean): void {
    const before = this.tabStop;
    this.tabStop = cell;
    cell?.setAttribute('tabindex', '0');
    if (focus) {
      cell?.focus();
    }
    if (before !== cell) {
      before?.removeAttribute('tabindex');
    }
  }

  private activate(cell: HTMLTableCellElement | null): void {
    const row = cell?.closest('tr');
    if (cell && row?.rowIndex) {
      this.stopAt(cell, true);
      this.open(row.dataset.name, this.columns[cell.cellIndex - 1]);
    }
  }

  private press(event: KeyboardEvent): void {
    const cell = cellAt(event.target)!;
    const step = event.altKey ? undefined : STEPS[event.key];
    if (step) {
      const within = (n: number, low: number, length: number) =>
        Math.min(Math.max(n, low), length - 1);
      const { rows } = this.table;
      const { cells } =
        rows[within(cell.closest('tr')!.rowIndex + step[0], 1, rows.length)];
      this.stopAt(
        cells[within(cell.cellIndex + step[1], 0, cells.length)],
        true
      );
    } else if (['Enter', ' '].includes(event.key)) {
      this.activate(cell);
    } else {
      return;
    }
    event.preventDefault();
  }
}

const startsLesson = ({ lesson, exercise }: Column) =>
  lesson.exercises[0] === exercise;

const cellAt = (target: EventTarget | null) =>
  (target as Element).closest<HTMLTableCellElement>('td, th');
