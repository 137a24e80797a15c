// The board: the page on which an instructor watches and runs one class.
import { call, messageOf, Method, poll, service } from './api.js';
import { cannotBeHad, describeBuild } from './build.js';
import * as classActions from './class-actions.js';
import { count, find, formatTime, h, render, showText } from './dom.js';
import * as learnerActions from './learner-actions.js';
import { learnersTab, selected } from './learners-tab.js';
import { drawLessons } from './lessons-tab.js';
import { marksTab } from './marks-tab.js';
import { roomTab } from './room-tab.js';
import { chosenSection, isInSection, offerSections } from './sections.js';
import { describeEvent, isUp } from './summaries.js';
import { timetableTab } from './timetable-tab.js';
import type { BoardData, Notes } from './types.js';
import { watchValidation } from './validation.js';

/** What every action is given. */
export interface Board {
  name: string;
  /** The class as the last poll found it. */
  data: BoardData;
  hasImages: boolean;
  hasLogins: boolean;
  /** The selected learners, or else the chosen section's. Null means everyone, including those who join later. */
  learners: string[] | null;
  /** The same in words, for a title. */
  audience: string;
  /** Call one of the class's routes. After a change, show its notes and refresh the board. */
  call<Reply>(method: Method, route: string, body?: object): Promise<Reply>;
  /** Run an action, and show any error that it throws as a note. */
  attempt(action: () => unknown): Promise<void>;
}

const POLL_MS = 2000;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;
/** By the `data-action` of their buttons in board.html. */
const ACTIONS: Record<string, (board: Board) => unknown> = {
  ...classActions,
  ...learnerActions.FOR_SELECTED
};

const FOR_OWNERS = [
  ...['settings', 'link', 'copy', 'end', 'reopen', 'deleteClass', 'roster'],
  ...['publish', 'rollBack', 'solutions', 'releaseAll', 'repository'],
  ...['removeTutorial', 'buildAgain', 'withoutPackages']
];

const root = find('#ach-board');
const noteText = find('#ach-note span');
const name = root.dataset.class!;
let board: Board; // The first poll that succeeds makes it.
let tutorial = new URLSearchParams(location.search).get('tutorial'); // if it has several
/** What draws each tab, by its `data-tab` in board.html. Only the open one is drawn. */
let tabs: Record<string, () => void>;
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
    attempt,
    hasImages: 'images' in root.dataset,
    hasLogins: 'logins' in root.dataset,
    get learners() {
      const section = board.data.learners.filter(isInSection);
      const all = chosenSection() ? section.map(each => each.name) : null;
      return selected.size ? [...selected] : all;
    },
    get audience() {
      return selected.size === 1
        ? [...selected][0]
        : selected.size
          ? count(selected.size, 'learner')
          : chosenSection()
            ? `the section ${chosenSection()}`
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

async function attempt(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    showNote(messageOf(error));
  }
}

function draw(): void {
  const { data } = board;
  const asked = location.hash.slice(1);
  const shown = Object.keys(tabs).filter(x => x !== 'marks' || data.has_marks);
  const open = shown.includes(asked) ? asked : 'room';
  for (const each of Object.keys(tabs)) {
    find(`[data-tab=${each}]`).hidden = each !== open;
    const link = find(`#ach-tabs [href='#${each}']`);
    link.hidden = !shown.includes(each);
    link.classList.toggle('active', each === open);
    link.ariaCurrent = each === open ? 'page' : null;
  }
  offerSections(data.learners, () => {
    selected.clear();
    draw();
  });
  drawHeader(data);
  drawNotices(data);
  drawActions(data);
  drawBuild(data);
  drawTutorials(data);
  tabs[open]();
  void refreshValidation();
}

function drawLog(): void {
  const { data } = board;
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
  render(find('#ach-tutorials'), [tutorials, counts, location.hash], () =>
    tutorials.map(({ name, title }, n) =>
      h(
        'a',
        {
          class: `nav-link ${name === data.tutorial ? 'active' : ''}`,
          href: `?${new URLSearchParams({ tutorial: name })}${location.hash}`,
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
  const waiting = data.queue.filter(each => each.kind !== 'visited').length;
  document.title = `${waiting ? `(${waiting}) ` : ''}${data.title}`;
  showText(find('#ach-queued'), waiting ? `${waiting}` : null);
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
}

function drawNotices(data: BoardData): void {
  showText(
    find('#ach-preparation'),
    [describePreparation(data), data.image_step].filter(Boolean).join('\n')
  );
  const hasBegun = data.learners.some(each => each.joined);
  const plan = data.preparation?.state;
  const isFarOff = (data.preparation?.at ?? 0) > data.now + 3600; // as next week's lab is
  placeNotice(
    '#ach-preparation',
    !hasBegun || (plan !== 'done' && !isFarOff),
    'secondary'
  );
  for (const topic of ['disk', 'budget'] as const) {
    showText(find(`#ach-${topic}`), data[topic]?.message);
    placeNotice(`#ach-${topic}`, Boolean(data[topic]?.urgent), 'warning');
  }
  find('#ach-loopback').hidden =
    data.ended || !LOOPBACK.test(new URL(data.join_url).hostname);
  placeNotice('#ach-loopback', !hasBegun, 'warning');
  showText(find('#ach-held'), describeOtherHolds(data));
  showText(
    find('#ach-remote'),
    data.repository?.problem &&
      `${data.repository.problem} The class goes on from the hub's copy. See Repository.`
  );
  showText(find('#ach-data'), data.data_problems.join('\n'));
  find('#ach-ended').hidden = !data.ended;
  find('#ach-holding').hidden = !data.hold_solutions;
}

/** Put a notice above the tabs while it matters, and otherwise at the foot of the page. */
function placeNotice(selector: string, matters: boolean, style: string): void {
  const notice = find(selector);
  const parent = find(matters ? '#ach-urgent' : '#ach-footnotes');
  notice.className = `ach-text ${matters ? `alert alert-${style} py-2` : 'mb-1'}`;
  if (notice.parentElement !== parent) {
    parent.append(notice);
  }
}

/** Hide the actions that don't apply, and offer the one that fits the class's phase. */
function drawActions(data: BoardData): void {
  const { ended, learners, preparation } = data;
  const applies: Record<string, unknown> = {
    ...Object.fromEntries(
      ['end', 'prepare', 'start', 'restart', 'link'].map(each => [each, !ended])
    ),
    repository: data.repository,
    removeTutorial: data.tutorials.some(
      each => each.name === data.tutorial && each.removable
    ),
    solutions: data.hold_solutions,
    releaseAll: data.hold_solutions,
    lowerHands: learners.some(each => each.hand !== null)
  };
  for (const action of data.is_owner ? [] : FOR_OWNERS) {
    applies[action] = false;
  }
  root
    .querySelectorAll<HTMLElement>('[data-owners]')
    .forEach(each => (each.hidden = !data.is_owner));
  for (const [action, isShown] of Object.entries(applies)) {
    root
      .querySelectorAll<HTMLElement>(`[data-action=${action}]`)
      .forEach(each => (each.hidden = !isShown));
  }
  const phase = ended
    ? 'ended'
    : learners.some(each => each.joined)
      ? 'teaching'
      : learners.length && !preparation
        ? 'planning'
        : 'inviting';
  root
    .querySelectorAll<HTMLElement>('[data-phase]')
    .forEach(each => (each.hidden = each.dataset.phase !== phase));
}

function describeOtherHolds({ learners }: BoardData): string | null {
  const held = learners.filter(each => each.held_by.length);
  const classes = [...new Set(held.flatMap(each => each.held_by))];
  return held.length
    ? `Another class (${classes.join(', ')}) holds solutions or lessons from ${count(held.length, 'learner')} ` +
        'here, until its instructor releases them. It holds from its own learners, and from ' +
        'logins that people made for themselves, unless you put those on your roster.'
    : null;
}

function describePreparation({
  preparation: plan,
  learners,
  spares,
  now
}: BoardData): string | null {
  if (!plan || now > plan.begins + (plan.state === 'failed' ? 3600 : 0)) {
    return null;
  }
  const up = learners.filter(isUp).length;
  const seats = [
    (learners.length > 0 || !spares) &&
      `${up} of ${count(learners.length, 'server')}`,
    spares > 0 && count(spares, 'spare seat')
  ];
  const ready = `${seats.filter(Boolean).join(' and ')} ready`;
  return {
    scheduled: `The class will be prepared at ${formatTime(plan.at)}.`,
    running: `Preparing. ${plan.detail}: ${ready}.`,
    done: `Prepared: ${ready}, and kept until the class begins at ${formatTime(plan.begins)}. ${plan.detail}`,
    failed: `Preparing failed. ${plan.detail}`
  }[plan.state];
}

root.addEventListener('click', ({ target }) => {
  const button = (target as Element).closest<HTMLElement>('[data-action]');
  // A dialog gives the focus back when it closes, which a closed menu's item can't take.
  button?.closest('.dropdown')?.querySelector('button')?.focus();
  if (button && board) {
    void attempt(() => ACTIONS[button.dataset.action!](board));
  }
});
addEventListener('hashchange', () => {
  selected.clear();
  if (board) {
    draw();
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
      tabs ??= {
        room: roomTab(board),
        learners: learnersTab(board),
        lessons: () => drawLessons(board),
        timetable: timetableTab(board),
        marks: marksTab(board),
        log: drawLog
      };
      board.data = data;
      tutorial = data.tutorials.length > 1 ? data.tutorial : null;
      showText(find('#ach-trouble'), data.problem);
      if (noteText.textContent === outage) {
        showNote(null); // An action failed for the same cause, which is over.
      }
      outage = null;
      draw();
    }
  } catch (error) {
    outage = messageOf(error);
    showText(find('#ach-trouble'), `The board is not live. ${outage}`);
  }
}, POLL_MS);
