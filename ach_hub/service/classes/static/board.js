import { call, poll } from './api.js';
import * as classActs from './class-acts.js';
import { byId, clock, count, h, say, show } from './dom.js';
import { Grid } from './grid.js';
import * as learnerActs from './learner-acts.js';
import { deed, FILTERS, summarise } from './room.js';
import { watchValidation } from './validation.js';

const POLL_MS = 2000;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;
const root = byId('ach-board');
const name = root.dataset.class;
const selected = new Set();
let filter = FILTERS[0];
let asked = 0;
let drawn = 0;
let outage = null; // what the last poll failed with

/** What every act is given. */
const board = {
  name,
  now: null,
  hasImages: 'images' in root.dataset,
  hasLogins: 'logins' in root.dataset,
  /** Whom an act is for. With nobody chosen, it is everyone, and those who join later. */
  get learners() {
    return selected.size ? [...selected] : null;
  },
  get whom() {
    return selected.size === 1
      ? [...selected][0]
      : selected.size
        ? count(selected.size, 'learner')
        : 'everyone';
  },
  async call(method, route, body) {
    const answer = await call(method, `classes/${name}${route}`, body);
    if (method !== 'GET') {
      note(answer.notes?.join('\n'));
      await refresh();
    }
    return answer;
  }
};

const grid = new Grid(byId('ach-grid'), {
  select(names, chosen) {
    names.forEach(each =>
      chosen ? selected.add(each) : selected.delete(each)
    );
    draw();
  },
  open: user => learnerActs.details(board, user),
  help: user => noting(() => learnerActs.help(board, user)),
  leave: user => noting(() => learnerActs.leave(board, user))
});

const lookAtValidation = watchValidation(
  byId('ach-validation'),
  () =>
    board.now && {
      route: `classes/${name}/validations`,
      commit: board.now.commit,
      notebooks: board.now.lessons.map(each => each.validated).filter(Boolean),
      imageId: board.now.image.id
    }
);

function note(text) {
  byId('ach-note').hidden = !text;
  byId('ach-note').firstElementChild.textContent = text;
}

async function noting(work) {
  try {
    await work();
  } catch (error) {
    note(error.message);
  }
}

function draw() {
  const { now } = board;
  const names = now.learners.map(each => each.name);
  [...selected]
    .filter(each => !names.includes(each))
    .forEach(each => selected.delete(each));
  // Hands come first, in the order that they went up.
  const turn = learner => learner.hand ?? Number.MAX_VALUE;
  const shown = now.learners
    .filter(filter[1])
    .sort((a, b) => turn(a) - turn(b));
  grid.draw(now.lessons, shown, selected);
  const empty = names.length
    ? 'Nobody.'
    : 'Nobody has joined yet. Show the projector page.';
  say(byId('ach-nobody'), shown.length ? null : empty);
  drawHeader(now);
  drawFilters(now);
  drawLessons(now);
  lookAtValidation();
  show(byId('ach-log'), now.events, () =>
    now.events.map(event =>
      h(
        'li',
        { class: 'mb-1' },
        h('span', { class: 'text-body-secondary me-2' }, clock(event.time)),
        deed(event)
      )
    )
  );
}

function drawHeader(now) {
  const hands = now.learners.filter(each => each.hand !== null).length;
  document.title = `${hands ? `(${hands}) ` : ''}${now.title}`;
  const about = [
    now.tutorial_title,
    now.commit.slice(0, 7),
    board.hasImages && now.image.name
  ];
  say(byId('ach-heading'), now.title);
  say(byId('ach-about'), about.filter(Boolean).join(' · '));
  say(
    byId('ach-code'),
    now.ended ? null : now.link_open ? now.code : 'Link closed'
  );
  say(byId('ach-whom'), `For ${board.whom}:`);
  say(
    byId('ach-preparation'),
    [preparation(now), now.image_step].filter(Boolean).join('\n')
  );
  say(byId('ach-disk'), now.disk?.message);
  byId('ach-disk').className = now.disk?.urgent
    ? 'alert alert-warning py-2'
    : 'small text-body-secondary';
  say(byId('ach-held'), heldElsewhere(now));
  byId('ach-ended').hidden = !now.ended;
  const button = act => root.querySelector(`[data-act=${act}]`);
  for (const act of ['end', 'prepare', 'start', 'restart', 'link']) {
    button(act).hidden = now.ended;
  }
  button('solutions').hidden = !now.hold_solutions;
  button('releaseAll').hidden = byId('ach-holding').hidden =
    !now.hold_solutions;
  button('lowerHands').hidden = !hands;
  button('remove').hidden = !selected.size;
}

function heldElsewhere({ learners }) {
  const held = learners.filter(each => each.held_by.length);
  const classes = [...new Set(held.flatMap(each => each.held_by))];
  return held.length
    ? `Another class (${classes.join(', ')}) holds solutions from ${count(held.length, 'learner')} ` +
        'here, until its instructor releases them. It holds from its own learners, and from ' +
        'logins that people made for themselves, unless you put those on your roster.'
    : null;
}

function preparation({ preparation: plan, learners, now }) {
  if (!plan || now > plan.begins + (plan.state === 'failed' ? 3600 : 0)) {
    return null;
  }
  const up = learners.filter(each =>
    ['ready', 'in'].includes(each.state)
  ).length;
  const ready = `${up} of ${count(learners.length, 'seat')} ready`;
  return {
    scheduled: `The class will be prepared at ${clock(plan.at)}.`,
    running: `Preparing. ${plan.detail}: ${ready}.`,
    done: `Prepared: ${ready}, and kept until the class begins at ${clock(plan.begins)}. ${plan.detail}`,
    failed: `Preparing failed. ${plan.detail}`
  }[plan.state];
}

function drawFilters({ learners }) {
  const counts = FILTERS.map(([, test]) => learners.filter(test).length);
  show(byId('ach-filters'), [counts, filter[0]], () =>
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
              selected.clear(); // Or an act would reach learners who are out of sight.
              draw();
            }
          },
          `${each[0]} `,
          h('strong', {}, counts[n])
        )
    )
  );
}

function drawLessons({ lessons, learners }) {
  const joined = learners.filter(each => each.joined);
  const summaries = lessons.map(lesson => summarise(lesson, joined));
  const most = Math.max(0, ...summaries.map(each => each.stuck));
  const worst = summaries.findIndex(each => each.stuck === most);
  say(
    byId('ach-worst'),
    most > 1
      ? `${most} are stuck in ${worst + 1}. ${lessons[worst].title}`
      : null
  );
  show(byId('ach-lessons'), [lessons, summaries], () =>
    lessons.map((lesson, n) =>
      lessonItem(lesson, n + 1, summaries[n], joined.length)
    )
  );
}

function lessonItem(lesson, number, summary, everyone) {
  const part = kind => {
    const element = h('div', { 'data-kind': kind });
    element.style.width = `${(100 * summary[kind]) / (everyone || 1)}%`;
    return element;
  };
  const figures = ['here', 'done', 'stuck'].filter(each => summary[each]);
  const release = () =>
    board.call('POST', '/solutions', { lessons: [lesson.path] });
  return h(
    'li',
    { class: 'mb-3 small' },
    h('strong', {}, `${number}. ${lesson.title}`),
    h(
      'div',
      { class: 'ach-bar', 'aria-hidden': 'true' },
      ['done', 'stuck', 'opened'].map(part)
    ),
    h(
      'div',
      { class: 'd-flex gap-2 justify-content-between' },
      h(
        'span',
        { class: 'text-body-secondary' },
        figures
          .map(
            each => `${summary[each]} ${each === 'done' ? 'ran it all' : each}`
          )
          .join(' · ')
      ),
      lesson.held &&
        h(
          'button',
          {
            class: 'btn btn-link btn-sm p-0 text-nowrap',
            'aria-label': `Release the solution of ${lesson.title}`,
            onclick: () => learnerActs.confirmRelease(lesson, release)
          },
          'Release solution'
        )
    ),
    summary.commonest &&
      h(
        'div',
        { class: 'text-danger-emphasis' },
        `${summary.commonest[1]} × ${summary.commonest[0]}`
      )
  );
}

root.addEventListener('click', ({ target }) => {
  const act = target.closest('[data-act]')?.dataset.act;
  if (act && board.now) {
    noting(() => (classActs[act] ?? learnerActs[act])(board));
  }
});
byId('ach-note').lastElementChild.onclick = () => note(null);
note(sessionStorage.getItem('ach-notes'));
sessionStorage.removeItem('ach-notes');

const refresh = poll(async () => {
  const number = ++asked;
  try {
    const now = await call('GET', `classes/${name}/board`);
    if (number > drawn) {
      [board.now, drawn] = [now, number];
      say(byId('ach-trouble'), now.problem);
      if (byId('ach-note').firstElementChild.textContent === outage) {
        note(null); // An act failed for the same cause, which is over.
      }
      outage = null;
      byId('ach-loopback').hidden =
        now.ended || !LOOPBACK.test(new URL(now.join_url).hostname);
      draw();
    }
  } catch (error) {
    outage = error.message;
    say(byId('ach-trouble'), `The board is not live. ${error.message}`);
  }
}, POLL_MS);
