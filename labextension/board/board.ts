// The board: the page on which an instructor watches and runs one class.
import { call, messageOf, Method, poll, service } from './api.js';
import { cannotBeHad, describeBuild } from './build.js';
import * as classActions from './class-actions.js';
import { count, find, formatTime, h, render, showText } from './dom.js';
import { Grid } from './grid.js';
import * as learnerActions from './learner-actions.js';
import {
  describeEvent,
  FILTERS,
  LessonSummary,
  summarise
} from './summaries.js';
import type { BoardData, ClassLesson, Learner, Notes } from './types.js';
import { watchValidation } from './validation.js';

/** What every action is given. */
export interface Board {
  name: string;
  /** The class as the last poll found it. */
  data: BoardData;
  hasImages: boolean;
  hasLogins: boolean;
  /** The selected learners. Null means everyone, including those who join later. */
  learners: string[] | null;
  /** The same in words, for a title. */
  audience: string;
  /** Call one of the class's routes. After a change, show its notes and refresh the board. */
  call<Reply>(method: Method, route: string, body?: object): Promise<Reply>;
}

const POLL_MS = 2000;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;
/** By the `data-action` of their buttons in board.html. */
const ACTIONS: Record<string, (board: Board) => unknown> = {
  ...classActions,
  ...learnerActions.FOR_SELECTED
};

const root = find('#ach-board');
const noteText = find('#ach-note span');
const name = root.dataset.class!;
const selected = new Set<string>();
let board: Board; // The first poll that succeeds makes it.
let tutorial = new URLSearchParams(location.search).get('tutorial'); // if it has several
let filter = FILTERS[0];
let pollsSent = 0;
let lastPollDrawn = 0;
let outage: string | null = null; // what the last poll failed with

/** Make the path of one of the class's routes, for the tutorial that is shown. */
function routeOf(route: string): string {
  const query = tutorial
    ? `${route.includes('?') ? '&' : '?'}${new URLSearchParams({ tutorial })}`
    : '';
  return `classes/${name}${route}${query}`;
}

function makeBoard(data: BoardData): Board {
  return {
    name,
    data,
    hasImages: 'images' in root.dataset,
    hasLogins: 'logins' in root.dataset,
    get learners() {
      return selected.size ? [...selected] : null;
    },
    get audience() {
      return selected.size === 1
        ? [...selected][0]
        : selected.size
          ? count(selected.size, 'learner')
          : 'everyone';
    },
    async call<Reply>(method: Method, route: string, body?: object) {
      const reply = await call<Reply & Notes>(method, routeOf(route), body);
      if (method !== 'GET') {
        showNote(reply.notes?.join('\n'));
        await refresh();
      }
      return reply;
    }
  };
}

const grid = new Grid(find('#ach-grid'), {
  select(names, chosen) {
    names.forEach(each =>
      chosen ? selected.add(each) : selected.delete(each)
    );
    draw();
  },
  open: user => learnerActions.details(board, user),
  help: user => attempt(() => learnerActions.help(board, user)),
  endHelp: user => attempt(() => learnerActions.endHelp(board, user))
});

const refreshValidation = watchValidation(
  find('#ach-validation'),
  () =>
    board && {
      route: routeOf('/validations'),
      commit: board.data.commit,
      notebooks: board.data.lessons.flatMap(each => each.validated ?? []),
      imageId: board.data.image.id
    }
);

function showNote(text?: string | null): void {
  find('#ach-note').hidden = !text;
  noteText.textContent = text ?? '';
}

/** Run an action, and show any error that it throws as a note. */
async function attempt(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    showNote(messageOf(error));
  }
}

function draw(): void {
  const { data } = board;
  const names = data.learners.map(each => each.name);
  [...selected]
    .filter(each => !names.includes(each))
    .forEach(each => selected.delete(each));
  // Hands come first, in the order that they went up.
  const raisedAt = (learner: Learner) => learner.hand ?? Number.MAX_VALUE;
  const shown = data.learners
    .map(learner => withOtherTutorial(learner, data))
    .filter(filter.matches)
    .sort((a, b) => raisedAt(a) - raisedAt(b));
  grid.draw(data.lessons, shown, selected);
  const empty = names.length
    ? 'Nobody.'
    : 'Nobody has joined yet. Show the projector page.';
  showText(find('#ach-nobody'), shown.length ? null : empty);
  drawHeader(data);
  drawBuild(data);
  drawTutorials(data);
  drawFilters(data);
  drawLessons(data);
  void refreshValidation();
  render(find('#ach-log'), data.events, () =>
    data.events.map(event =>
      h(
        'li',
        { class: 'mb-1' },
        h(
          'span',
          { class: 'text-body-secondary me-2' },
          formatTime(event.time)
        ),
        describeEvent(event)
      )
    )
  );
}

/** Say where a learner is, if that is in another of the class's tutorials. */
function withOtherTutorial(learner: Learner, data: BoardData): Learner {
  const other = data.tutorials.find(each => each.name === learner.tutorial);
  return other && other.name !== data.tutorial && isUp(learner)
    ? { ...learner, detail: `In ${other.title}` }
    : learner;
}

function isUp({ state }: Learner): boolean {
  return ['ready', 'in'].includes(state);
}

function drawBuild({ build, ended }: BoardData): void {
  const button = (action: string, label: string) =>
    cannotBeHad(build) &&
    h(
      'button',
      { class: 'btn btn-sm btn-secondary', 'data-action': action },
      label
    );
  render(find('#ach-build'), [build, ended], () => [
    build &&
      !ended &&
      describeBuild(
        build,
        button('buildAgain', 'Try again'),
        button('withoutPackages', 'Run without its packages…')
      )
  ]);
}

function drawTutorials({ tutorials, learners, ...data }: BoardData): void {
  const counts = tutorials.map(
    ({ name }) =>
      learners.filter(each => isUp(each) && each.tutorial === name).length
  );
  find('#ach-tutorials').hidden = tutorials.length < 2;
  find<HTMLAnchorElement>('#ach-notebook').href =
    `${service}api/${routeOf('/syllabus.ipynb')}`;
  render(find('#ach-tutorials'), [tutorials, counts], () =>
    tutorials.map(({ name, title }, n) =>
      h(
        'a',
        {
          class: `nav-link ${name === data.tutorial ? 'active' : ''}`,
          href: `?${new URLSearchParams({ tutorial: name })}`,
          'aria-current': name === data.tutorial && 'page'
        },
        title,
        counts[n] > 0 &&
          h(
            'span',
            { class: 'badge text-bg-secondary ms-2' },
            `${counts[n]} here`
          )
      )
    )
  );
}

function drawHeader(data: BoardData): void {
  const hands = data.learners.filter(each => each.hand !== null).length;
  document.title = `${hands ? `(${hands}) ` : ''}${data.title}`;
  const about = [
    data.tutorial_title,
    data.commit.slice(0, 7),
    board.hasImages && data.image.name
  ];
  showText(find('#ach-heading'), data.title);
  showText(find('#ach-about'), about.filter(Boolean).join(' · '));
  showText(
    find('#ach-code'),
    data.ended ? null : data.link_open ? data.code : 'Link closed'
  );
  showText(find('#ach-audience'), `For ${board.audience}:`);
  showText(
    find('#ach-preparation'),
    [describePreparation(data), data.image_step].filter(Boolean).join('\n')
  );
  for (const topic of ['disk', 'budget'] as const) {
    showText(find(`#ach-${topic}`), data[topic]?.message);
    find(`#ach-${topic}`).className = data[topic]?.urgent
      ? 'alert alert-warning py-2'
      : 'small text-body-secondary';
  }
  showText(find('#ach-held'), describeOtherHolds(data));
  showText(
    find('#ach-remote'),
    data.repository?.problem &&
      `${data.repository.problem} The class goes on from the hub's copy. See Repository.`
  );
  showText(find('#ach-data'), data.data_problems.join('\n'));
  find('#ach-ended').hidden = !data.ended;
  const button = (action: string) => find(`[data-action=${action}]`, root);
  for (const action of ['end', 'prepare', 'start', 'restart', 'link']) {
    button(action).hidden = data.ended;
  }
  button('repository').hidden = !data.repository;
  button('removeTutorial').hidden = !data.tutorials.some(
    each => each.name === data.tutorial && each.removable
  );
  button('solutions').hidden = !data.hold_solutions;
  button('releaseAll').hidden = find('#ach-holding').hidden =
    !data.hold_solutions;
  button('lowerHands').hidden = !hands;
  button('remove').hidden = !selected.size;
}

function describeOtherHolds({ learners }: BoardData): string | null {
  const held = learners.filter(each => each.held_by.length);
  const classes = [...new Set(held.flatMap(each => each.held_by))];
  return held.length
    ? `Another class (${classes.join(', ')}) holds solutions from ${count(held.length, 'learner')} ` +
        'here, until its instructor releases them. It holds from its own learners, and from ' +
        'logins that people made for themselves, unless you put those on your roster.'
    : null;
}

function describePreparation({
  preparation: plan,
  learners,
  now
}: BoardData): string | null {
  if (!plan || now > plan.begins + (plan.state === 'failed' ? 3600 : 0)) {
    return null;
  }
  const up = learners.filter(isUp).length;
  const ready = `${up} of ${count(learners.length, 'server')} ready`;
  return {
    scheduled: `The class will be prepared at ${formatTime(plan.at)}.`,
    running: `Preparing. ${plan.detail}: ${ready}.`,
    done: `Prepared: ${ready}, and kept until the class begins at ${formatTime(plan.begins)}. ${plan.detail}`,
    failed: `Preparing failed. ${plan.detail}`
  }[plan.state];
}

function drawFilters({ learners }: BoardData): void {
  const counts = FILTERS.map(({ matches }) => learners.filter(matches).length);
  render(find('#ach-filters'), [counts, filter.label], () =>
    FILTERS.map(
      (each, n) =>
        (counts[n] > 0 || n === 0 || each === filter) &&
        h(
          'button',
          {
            class: `btn btn-sm rounded-pill btn-${each === filter ? '' : 'outline-'}secondary`,
            'aria-pressed': `${each === filter}`,
            onclick() {
              filter = each;
              selected.clear(); // Or an action would reach learners who are out of sight.
              draw();
            }
          },
          `${each.label} `,
          h('strong', {}, counts[n])
        )
    )
  );
}

function drawLessons({ lessons, learners }: BoardData): void {
  const joined = learners.filter(each => each.joined);
  const summaries = lessons.map(lesson => summarise(lesson, joined));
  const most = Math.max(0, ...summaries.map(each => each.stuck));
  const worst = summaries.findIndex(each => each.stuck === most);
  showText(
    find('#ach-worst'),
    most > 1
      ? `${most} are stuck in ${worst + 1}. ${lessons[worst].title}`
      : null
  );
  render(find('#ach-lessons'), [lessons, summaries], () =>
    lessons.map((lesson, n) =>
      lessonItem(lesson, n + 1, summaries[n], joined.length)
    )
  );
}

function lessonItem(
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
  const { commonestError } = summary;
  return h(
    'li',
    { class: 'mb-3 small' },
    h('strong', {}, `${number}. ${lesson.title}`),
    h('div', { class: 'ach-bar', 'aria-hidden': 'true' }, bar),
    h(
      'div',
      { class: 'd-flex gap-2 justify-content-between' },
      h('span', { class: 'text-body-secondary' }, figures.join(' · ')),
      lesson.held &&
        h(
          'button',
          {
            class: 'btn btn-link btn-sm p-0 text-nowrap',
            'aria-label': `Release the solution of ${lesson.title}`,
            onclick: () => learnerActions.releaseSolution(board, lesson)
          },
          'Release solution'
        )
    ),
    commonestError &&
      h(
        'div',
        { class: 'text-danger-emphasis' },
        `${commonestError.times} × ${commonestError.text}`
      )
  );
}

root.addEventListener('click', ({ target }) => {
  const button = (target as Element).closest<HTMLElement>('[data-action]');
  if (button && board) {
    void attempt(() => ACTIONS[button.dataset.action!](board));
  }
});
find('#ach-note button').onclick = () => showNote(null);
showNote(sessionStorage.getItem('ach-notes')); // from the page that made the class
sessionStorage.removeItem('ach-notes');

const refresh = poll(async () => {
  const number = ++pollsSent;
  try {
    const data = await call<BoardData>('GET', routeOf('/board'));
    if (number > lastPollDrawn) {
      lastPollDrawn = number;
      board ??= makeBoard(data);
      board.data = data;
      tutorial = data.tutorials.length > 1 ? data.tutorial : null;
      showText(find('#ach-trouble'), data.problem);
      if (noteText.textContent === outage) {
        showNote(null); // An action failed for the same cause, which is over.
      }
      outage = null;
      find('#ach-loopback').hidden =
        data.ended || !LOOPBACK.test(new URL(data.join_url).hostname);
      draw();
    }
  } catch (error) {
    outage = messageOf(error);
    showText(find('#ach-trouble'), `The board is not live. ${outage}`);
  }
}, POLL_MS);
