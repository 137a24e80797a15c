// The tab that lists the lessons, with how far the class is in each.
import type { Board } from './board.js';
import { count, find, h, render } from './dom.js';
import { releaseSolution } from './learner-actions.js';
import { LessonSummary, summarise } from './summaries.js';
import type { ClassLesson } from './types.js';

export function drawLessons(board: Board): void {
  const { lessons, learners } = board.data;
  const joined = learners.filter(each => each.joined);
  const summaries = lessons.map(lesson => summarise(lesson, joined));
  render(find('#ach-lessons'), [lessons, summaries], () =>
    lessons.map((lesson, n) =>
      lessonItem(board, lesson, n + 1, summaries[n], joined.length)
    )
  );
}

function lessonItem(
  board: Board,
  lesson: ClassLesson,
  number: number,
  summary: LessonSummary,
  everyone: number
): HTMLElement {
  const bar = (['done', 'stuck', 'opened'] as const).map(kind => {
    const part = h('div', { 'data-kind': kind });
    part.style.width = `${(100 * summary[kind]) / (everyone || 1)}%`;
    return part;
  });
  const figures = (['here', 'done', 'stuck'] as const)
    .filter(each => summary[each])
    .map(each => `${summary[each]} ${each === 'done' ? 'ran it all' : each}`);
  if (lesson.exercises.length) {
    figures.unshift(count(lesson.exercises.length, 'exercise'));
  }
  const { commonestError } = summary;
  return h(
    'li',
    { class: 'mb-3' },
    h('strong', {}, `${number}. ${lesson.title}`),
    h('div', { class: 'ach-bar', 'aria-hidden': 'true' }, bar),
    h(
      'div',
      { class: 'd-flex gap-2 justify-content-between small' },
      h('span', { class: 'text-body-secondary' }, figures.join(' · ')),
      lesson.held &&
        h(
          'button',
          {
            class: 'btn btn-link btn-sm p-0 text-nowrap',
            hidden: !board.data.is_owner,
            'aria-label': `Release the solution of ${lesson.title}`,
            onclick: () => releaseSolution(board, lesson)
          },
          'Release solution'
        )
    ),
    commonestError &&
      h(
        'div',
        { class: 'small text-danger-emphasis' },
        `${commonestError.times} × ${commonestError.text}`
      )
  );
}
