// The tab that the board opens on: whom to help next, the room at a glance, and the exercises.
import type { Board } from './board.js';
import { count, find, h, render, showText } from './dom.js';
import {
  describeReasons,
  showAnswer,
  showExercise
} from './exercise-dialogs.js';
import { ExerciseGrid } from './exercise-grid.js';
import { details } from './learner-actions.js';
import { showOnly } from './learners-tab.js';
import { Pager } from './pager.js';
import { drawQueue } from './queue.js';
import { Column, columnsOf, FILTERS } from './summaries.js';
import type { BoardData, ClassLesson } from './types.js';

const BUSIEST = 3;

export function roomTab(board: Board): () => void {
  const pager = new Pager(find('#ach-room-pager'), draw);
  const choice = find<HTMLSelectElement>('#ach-which');
  const grid = new ExerciseGrid(find('#ach-exercises'), (name, column) => {
    if (name && column) {
      void board.attempt(() => showAnswer(board, name, column));
    } else if (name) {
      details(board, name);
    } else if (column) {
      showExercise(board, column);
    }
  });
  let isScrolled = false;
  choice.onchange = draw;

  function draw(): void {
    const { lessons, learners } = board.data;
    const columns = columnsOf(lessons);
    drawQueue(board);
    drawHardest(board, columns);
    const busiest = drawWhereabouts(board.data);
    drawKeys(lessons);
    offerLessons(choice, lessons);
    find('#ach-has-exercises').hidden = !columns.length;
    find('#ach-no-exercises').hidden = columns.length > 0;
    const isChosen = (each: Column) =>
      ['', each.lesson.path].includes(choice.value);
    const joined = learners.filter(each => each.joined);
    const shown = pager.choose(joined);
    grid.draw(columns.filter(isChosen), columns.findIndex(isChosen), shown);
    showText(
      find('#ach-no-rows'),
      shown.length
        ? null
        : joined.length
          ? 'Nobody has that name.'
          : 'Each learner gets a row here when they join.'
    );
    if (!isScrolled && busiest) {
      grid.reveal(busiest.path);
    }
    isScrolled = true;
  }

  return draw;
}

function offerLessons(choice: HTMLSelectElement, lessons: ClassLesson[]): void {
  const options = lessons.flatMap(({ path, title, exercises }, n) =>
    exercises.length ? [[path, `${n + 1}. ${title}`]] : []
  );
  const chosen = choice.value;
  choice.hidden = options.length < 2;
  render(choice, options, () =>
    [['', 'All lessons'], ...options].map(([value, text]) =>
      h('option', { value, selected: value === chosen }, text)
    )
  );
}

function drawHardest(board: Board, columns: Column[]): void {
  const { hardest } = board.data;
  const card = find('#ach-hardest');
  const column = columns.find(
    ({ lesson, exercise }) =>
      lesson.path === hardest?.lesson && exercise.id === hardest.exercise
  );
  card.hidden = !column;
  if (!column) {
    return;
  }
  const { lesson, exercise, number } = column;
  const { stuck, counts, reasons } = exercise;
  const figures = [
    stuck && `${stuck} stuck now`,
    counts.wrong > stuck && `${counts.wrong} not right yet`,
    `${counts.right} right`
  ];
  render(card, [number, exercise, lesson.title], () => [
    h('h2', {}, stuck ? 'Most are stuck on' : 'Most often left wrong'),
    h(
      'button',
      {
        class: 'btn btn-link ach-name',
        onclick: () => showExercise(board, column)
      },
      `${number} ${exercise.title}`
    ),
    h(
      'p',
      { class: 'small text-body-secondary mb-1' },
      lesson.title,
      h('br'),
      figures.filter(Boolean).join(' · ')
    ),
    h('div', { class: 'small' }, describeReasons(reasons.slice(0, 1)))
  ]);
}

/** Count the learners by state and by lesson. Returns the lesson that most are in. */
function drawWhereabouts({
  learners,
  lessons,
  spares
}: BoardData): ClassLesson | undefined {
  const states = FILTERS.slice(2)
    .map(filter => ({ filter, size: learners.filter(filter.matches).length }))
    .filter(each => each.size);
  const here = learners.filter(each => each.state === 'in');
  const busiest = lessons
    .map((lesson, n) => ({
      lesson,
      title: `${n + 1}. ${lesson.title}`,
      size: here.filter(each => each.lesson === lesson.path).length
    }))
    .filter(each => each.size)
    .sort((a, b) => b.size - a.size)
    .slice(0, BUSIEST);
  showText(
    find('#ach-attendance'),
    learners.length
      ? `${here.length} of ${count(learners.length, 'learner')} in`
      : 'Nobody has joined yet'
  );
  showText(
    find('#ach-spares'),
    spares ? `${count(spares, 'spare seat')} ready for newcomers` : null
  );
  render(find('#ach-states'), states, () =>
    states
      .filter(each => each.filter.label !== 'In')
      .map(({ filter, size }) =>
        h(
          'a',
          {
            class: 'btn btn-sm rounded-pill btn-outline-secondary py-0',
            href: '#learners',
            onclick: () => showOnly(filter)
          },
          `${filter.label} `,
          h('strong', {}, size)
        )
      )
  );
  const lines = busiest.map(({ title, size }) => ({ title, size }));
  render(find('#ach-busiest'), [lines, here.length], () =>
    lines.map(({ title, size }) => {
      const line = h('li', {}, h('span', {}, title), h('strong', {}, size));
      line.style.setProperty('--share', `${(100 * size) / here.length}%`);
      return line;
    })
  );
  return busiest[0]?.lesson;
}

/** Say which lessons' answers can't be checked yet, and why. */
function drawKeys(lessons: ClassLesson[]): void {
  const keyless = lessons.filter(each => each.key);
  const failed = keyless.filter(each => each.key?.state === 'failed').length;
  const making = keyless.length - failed;
  const summary = [
    making &&
      `The answer key is still being made for ${count(making, 'lesson')}.`,
    failed && `No answer key could be made for ${count(failed, 'lesson')}.`
  ];
  find('#ach-keys').hidden = !keyless.length;
  find('#ach-keys').classList.toggle('text-danger-emphasis', failed > 0);
  showText(find('#ach-keys summary'), summary.filter(Boolean).join(' '));
  const lines = keyless.map(({ title, key }) => [title, key?.message]);
  render(find('#ach-keys ul'), lines, () =>
    lines.map(([title, message]) =>
      h('li', { class: 'ach-text' }, h('strong', {}, `${title}: `), message)
    )
  );
}
