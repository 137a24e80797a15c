// What a click in the grid shows: one exercise across the class, or one learner's answer to it.
import type { Board } from './board.js';
import { openDialog } from './dialog.js';
import { Child, h, withCode } from './dom.js';
import { beginVisit, offerVisit, visitNotice } from './learner-actions.js';
import {
  canBeHelped,
  Column,
  columnsOf,
  describeTries,
  describeWait,
  VERDICTS
} from './summaries.js';
import type { Exercise, Result, Verdict } from './types.js';

function verdictLabel(verdict: Verdict, ...text: Child[]): HTMLElement {
  const { letter, label } = VERDICTS[verdict];
  return h(
    'span',
    {},
    h('span', { 'data-result': letter, 'aria-hidden': 'true' }),
    ` ${label}`,
    text
  );
}

export const describeReasons = (reasons: Exercise['reasons']) =>
  reasons.map(({ text, count }) =>
    h('p', { class: 'mb-1' }, h('strong', {}, `${count} × `), withCode(text))
  );

function whyUncheckable({ lesson, exercise }: Column): Child {
  const why = exercise.uncheckable ?? lesson.key?.message;
  return (
    why &&
    h('p', { class: 'alert alert-secondary py-2 ach-text' }, withCode(why))
  );
}

export function showExercise(board: Board, column: Column): void {
  const { lesson, exercise, number } = column;
  const place = columnsOf(board.data.lessons).findIndex(
    each => each.number === number
  );
  const wrong = board.data.learners.filter(
    each => each.results[place] === VERDICTS.wrong.letter
  );
  const dialog = openDialog({
    title: `${number} ${exercise.title}`,
    body: [
      h('p', { class: 'text-body-secondary' }, lesson.title),
      whyUncheckable(column),
      h(
        'p',
        { class: 'ach-legend' },
        (Object.keys(VERDICTS) as Verdict[]).map(each =>
          verdictLabel(each, `: ${exercise.counts[each]}`)
        )
      ),
      ...describeReasons(exercise.reasons),
      wrong.length > 0 && h('h3', { class: 'h6 mt-3' }, 'Not right yet'),
      h(
        'div',
        { class: 'ach-list d-flex flex-wrap gap-1 p-1' },
        wrong.map(({ name }) =>
          h(
            'button',
            {
              type: 'button',
              class: 'btn btn-sm btn-outline-secondary',
              onclick: (): Promise<void> =>
                dialog.attempt(() => showAnswer(board, name, column))
            },
            name
          )
        )
      )
    ]
  });
}

export async function showAnswer(
  board: Board,
  name: string,
  column: Column
): Promise<void> {
  const { lesson, exercise, number } = column;
  const { results } = await board.call<{ results: Result[] }>(
    'GET',
    `/results/${encodeURIComponent(name)}`
  );
  const result = results.find(
    each => each.lesson === lesson.path && each.exercise === exercise.id
  );
  const { learners, tutorial, now } = board.data;
  const learner = learners.find(each => each.name === name)!;
  const obstacle = !canBeHelped(learner)
    ? 'You can open their cell while their server is running.'
    : learner.tutorial !== tutorial &&
      'You can open their cell once they are back in this tutorial.';
  const history = [
    result?.wrong_since && `for ${describeWait(now - result.wrong_since)}`,
    result && describeTries(result.tries)
  ];
  openDialog({
    title: `${name}: ${number} ${exercise.title}`,
    body: [
      h('p', { class: 'text-body-secondary' }, lesson.title),
      h(
        'p',
        { class: 'fw-bold' },
        verdictLabel(
          result?.verdict ?? 'untouched',
          ...history.filter(Boolean).map(each => `, ${each}`)
        )
      ),
      result?.reason
        ? h('p', { class: 'ach-text' }, withCode(result.reason))
        : whyUncheckable(column),
      result?.speed && h('p', {}, result.speed),
      h(
        'p',
        { class: 'small text-body-secondary' },
        obstacle || `If you open their cell, ${visitNotice(name)}`
      )
    ],
    confirm: obstacle ? undefined : 'Open their cell',
    async submit() {
      const at = { lesson: lesson.path, exercise: exercise.id };
      const url = await beginVisit(board, name, at);
      // A browser opens a tab only soon after a click.
      if (navigator.userActivation?.isActive) {
        window.open(url, '_blank', 'noopener');
      } else {
        offerVisit(name, url);
      }
    }
  });
}
