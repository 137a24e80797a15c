// How the board reads a class: no DOM here.

export const STATES = {
  in: ['In', 'ach-in'],
  ready: ['Ready', 'text-bg-info'],
  starting: ['Starting', 'text-bg-primary'],
  queued: ['Queued', 'text-bg-warning'],
  failed: ['Failed', 'text-bg-danger'],
  elsewhere: ['Elsewhere', 'text-bg-warning'],
  stopping: ['Stopping', 'text-bg-secondary'],
  stopped: ['Stopped', 'text-bg-secondary'],
  absent: ['Not here', 'text-bg-secondary']
};

export const FILTERS = [
  ['Everyone', () => true],
  ['Hands up', learner => learner.hand !== null],
  ['Stuck', learner => Boolean(trouble(learner))],
  ...Object.entries(STATES).map(([state, [label]]) => [
    label,
    each => each.state === state
  ])
];

export function kind(progress) {
  if (!progress) {
    return 'none';
  }
  if (progress.stuck) {
    return 'stuck';
  }
  return progress.run >= progress.cells ? 'done' : 'opened';
}

/** The error that stands in the lesson where they are. */
export function trouble(learner) {
  const here = learner.progress[learner.lesson];
  return learner.state === 'in' && here?.stuck ? here.error : null;
}

export function inWords(progress) {
  if (!progress) {
    return 'not opened';
  }
  const error =
    progress.error &&
    `; ${progress.stuck ? 'stuck on' : 'got past'} ${progress.error}`;
  return `${progress.run} of ${progress.cells} cells run${error ?? ''}`;
}

export function summarise(lesson, learners) {
  const counts = { done: 0, opened: 0, stuck: 0, none: 0 };
  const errors = new Map();
  for (const { progress } of learners) {
    const own = progress[lesson.path];
    counts[kind(own)]++;
    if (own?.stuck) {
      errors.set(own.error, (errors.get(own.error) ?? 0) + 1);
    }
  }
  const [commonest] = [...errors].sort((a, b) => b[1] - a[1]);
  const here = learners.filter(
    each => each.state === 'in' && each.lesson === lesson.path
  ).length;
  return { ...counts, here, commonest };
}

const DEEDS = {
  create: text => `created the class ${text}`,
  settings: text => `changed: ${text}`,
  link: () => 'renewed the link',
  roster: text => `added ${text} from a roster`,
  prepare: () => 'had the class prepared',
  publish: text => `published ${text}`,
  'roll-back': text => `rolled back the ${text}`,
  release: text => `released solutions: ${text}`,
  hold: text => `held solutions: ${text}`,
  message: text => `wrote “${text}”`,
  visit: () => 'opened a server to help',
  password: () => 'reset a password',
  start: () => 'started seats',
  restart: () => 'restarted seats',
  stop: () => 'stopped seats',
  remove: () => 'removed a learner',
  'take-back': () => 'took a learner back',
  collect: () => 'collected work',
  end: () => 'ended the class',
  reopen: () => 'reopened the class',
  delete: () => 'deleted the class',
  restore: () => 'restored the class'
};

export function deed({ actor, kind, text, learner }) {
  return `${actor} ${DEEDS[kind]?.(text) ?? kind}${learner ? ` (${learner})` : ''}`;
}
