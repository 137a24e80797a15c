// The queue of learners who need help, in the order in which the hub has ranked them.
import type { Board } from './board.js';
import {
  arrange,
  Child,
  count,
  find,
  h,
  render,
  showText,
  withCode
} from './dom.js';
import { details, endHelp, help } from './learner-actions.js';
import { isInSection, nameOf, particularsOf } from './sections.js';
import { canBeHelped, describeTries, describeWait, isUp } from './summaries.js';
import type { BoardData, Learner, Need } from './types.js';

const SHORT = 4;
const KINDS: Record<Need['kind'], { label: string; style: string }> = {
  hand: { label: 'Hand up', style: 'text-bg-warning' },
  exercise: { label: 'Stuck', style: 'ach-stuck' },
  error: { label: 'Error', style: 'ach-stuck' },
  failed: { label: 'Server failed', style: 'text-bg-danger' },
  visited: { label: 'Being helped', style: 'text-bg-info' }
};

const list = find('#ach-needs');
const more = find('#ach-more');
let items = new Map<string, HTMLElement>();
let isWhole = false;

export function drawQueue(board: Board): void {
  const { learners, now } = board.data;
  const byName = new Map(learners.map(each => [each.name, each]));
  const queue = board.data.queue.filter(each =>
    isInSection(byName.get(each.learner)!)
  );
  // The entry that has the focus stays, and so do visits, which need their Done button.
  const isShown = ({ learner, kind }: Need, n: number) =>
    isWhole ||
    n < SHORT ||
    kind === 'visited' ||
    items.get(learner)?.contains(document.activeElement);
  const hadFocus = list.contains(document.activeElement);
  items = new Map(
    queue.filter(isShown).map((need, n) => {
      const learner = byName.get(need.learner)!;
      const item = items.get(need.learner) ?? h('li');
      const wait = need.since === null ? '' : describeWait(now - need.since);
      const isNext = n === 0;
      const { state, visitors } = learner;
      render(item, [need, wait, isNext, state, visitors, nameOf(learner)], () =>
        entry(board, need, learner, wait, isNext)
      );
      return [need.learner, item];
    })
  );
  arrange(list, [...items.values()]);
  if (hadFocus && !list.contains(document.activeElement)) {
    find('#ach-next h2').focus({ preventScroll: true });
  }
  showText(
    more,
    isWhole && queue.length > SHORT
      ? 'Show fewer'
      : items.size < queue.length
        ? `Show all ${queue.length}`
        : null
  );
  more.onclick = () => {
    isWhole = !isWhole;
    drawQueue(board);
  };
  showText(find('#ach-waiting'), describeQueue(queue));
  // A screen reader hears only who is next, and not every change.
  const next = queue.find(each => each.kind !== 'visited');
  showText(find('#ach-announced'), next ? `Next: ${next.learner}` : ' ');
  drawCalm(board.data);
}

function describeQueue(queue: Need[]): string {
  const number = (...kinds: Need['kind'][]) =>
    queue.filter(each => kinds.includes(each.kind)).length;
  const [hands, stuck, failed] = [
    number('hand'),
    number('exercise', 'error'),
    number('failed')
  ];
  return [
    hands && `${count(hands, 'hand')} up`,
    stuck && `${stuck} stuck`,
    failed && `${count(failed, 'server')} failed`
  ]
    .filter(Boolean)
    .join(' · ');
}

function drawCalm({ queue, learners, ended }: BoardData): void {
  const isBefore = !ended && !learners.some(each => each.joined);
  find('#ach-before').hidden = !isBefore;
  find('#ach-calm').hidden = queue.length > 0;
  find('#ach-next').hidden = !queue.length && isBefore;
  showText(
    find('#ach-calm strong'),
    learners.some(each => each.state === 'in')
      ? 'Nobody needs help right now.'
      : 'Nobody is working right now.'
  );
  const ready = learners.filter(isUp).length;
  showText(
    find('#ach-enrolled'),
    learners.length
      ? `${learners.length} on the roster, and ${count(ready, 'server')} ready.`
      : 'Optional. With a roster, servers can start ahead of time.'
  );
}

function entry(
  board: Board,
  need: Need,
  learner: Learner,
  wait: string,
  isNext: boolean
): Child[] {
  const { label, style } = KINDS[need.kind];
  const { lesson, exercise } = need;
  const { tutorials, tutorial } = board.data;
  const place = [
    exercise?.title,
    lesson?.title,
    need.tutorial !== tutorial &&
      tutorials.find(each => each.name === need.tutorial)?.title,
    describeTries(need.tries)
  ];
  const helpers =
    need.kind === 'visited' && `by ${learner.visitors.join(', ')}`;
  return [
    h(
      'div',
      { class: 'ach-who' },
      h(
        'button',
        {
          class: 'btn btn-link ach-name',
          title: particularsOf(learner),
          onclick: () => details(board, learner.name)
        },
        nameOf(learner)
      ),
      h('span', { class: `badge ${style}` }, label),
      h('span', { class: 'small' }, helpers || wait)
    ),
    h(
      'div',
      { class: 'ach-why small' },
      h(
        'div',
        { class: 'text-body-secondary' },
        place.filter(Boolean).join(' · ')
      ),
      h('div', { title: need.reason }, withCode(need.reason.split('\n')[0]))
    ),
    h('div', { class: 'ach-act' }, buttons(board, need, learner, isNext))
  ];
}

function buttons(
  board: Board,
  { kind, lesson, exercise }: Need,
  learner: Learner,
  isNext: boolean
): Child[] {
  const { name } = learner;
  const button = (
    text: string,
    label: string,
    style: string,
    action: () => unknown
  ) =>
    h(
      'button',
      {
        class: `btn btn-${style}`,
        'aria-label': label,
        onclick: () => board.attempt(action)
      },
      text
    );
  const post = (route: string) => () =>
    board.call('POST', route, { learners: [name] });
  const main = `${isNext && kind !== 'visited' ? '' : 'outline-'}primary`;
  const at =
    lesson && exercise
      ? { lesson: lesson.path, exercise: exercise.id }
      : undefined;
  return [
    kind === 'hand' &&
      button(
        'Lower hand',
        `Lower hand of ${name}`,
        'link',
        post('/lower-hands')
      ),
    kind === 'visited' &&
      button('Done', `Done helping ${name}`, 'secondary', () =>
        endHelp(board, name)
      ),
    canBeHelped(learner) &&
      button('Help', `Help ${name}`, main, () => help(board, name, at)),
    learner.state === 'failed' &&
      button('Start again', `Start again for ${name}`, main, post('/start'))
  ];
}
