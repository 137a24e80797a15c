// Turns the board's data into labels, counts and sentences. Nothing here touches the page.
import type {
  ClassLesson,
  Exercise,
  Learner,
  Lesson,
  LogEvent,
  Progress,
  SeatState,
  Verdict
} from './types.js';

type ProgressKind = 'none' | 'opened' | 'stuck' | 'done';

export interface Filter {
  label: string;
  matches: (learner: Learner) => boolean;
}

/** How many learners have each kind of progress in one lesson. */
export interface LessonSummary extends Record<ProgressKind, number> {
  /** How many are working in it now. */
  here: number;
  commonestError?: { text: string; times: number };
}

/** An exercise in its place: 3.2 is the second of the third lesson. */
export interface Column {
  lesson: ClassLesson;
  exercise: Exercise;
  number: string;
}

/** Each has a `letter` in a learner's `results`. The style sheet gives each letter its sign. */
export const VERDICTS: Record<Verdict, { letter: string; label: string }> = {
  right: { letter: 'r', label: 'Right' },
  wrong: { letter: 'w', label: 'Not yet' },
  unchecked: { letter: '?', label: "Can't be checked" },
  untouched: { letter: '.', label: 'Untouched' }
};

export const STATES: Record<SeatState, { label: string; style: string }> = {
  in: { label: 'In', style: 'ach-in' },
  ready: { label: 'Ready', style: 'text-bg-info' },
  starting: { label: 'Starting', style: 'text-bg-primary' },
  queued: { label: 'Queued', style: 'text-bg-warning' },
  failed: { label: 'Failed', style: 'text-bg-danger' },
  elsewhere: { label: 'Elsewhere', style: 'text-bg-warning' },
  stopping: { label: 'Stopping', style: 'text-bg-secondary' },
  stopped: { label: 'Stopped', style: 'text-bg-secondary' },
  absent: { label: 'Not here', style: 'text-bg-secondary' }
};

export const FILTERS: Filter[] = [
  { label: 'Everyone', matches: () => true },
  { label: 'Hands up', matches: learner => learner.hand !== null },
  { label: 'Trouble', matches: learner => troubleOf(learner) !== null },
  ...Object.entries(STATES).map(([state, { label }]) => ({
    label,
    matches: (learner: Learner) => learner.state === state
  }))
];

export function progressKind(progress?: Progress): ProgressKind {
  if (!progress) {
    return 'none';
  }
  if (progress.stuck) {
    return 'stuck';
  }
  return progress.run >= progress.cells ? 'done' : 'opened';
}

export const isUp = ({ state }: Learner) => ['ready', 'in'].includes(state);
export const canBeHelped = (learner: Learner) =>
  learner.joined && isUp(learner);

/** Return what is wrong with a learner's server, or the error that they are stuck on. */
export function troubleOf(learner: Learner): string | null {
  const here = learner.progress[learner.lesson ?? ''];
  return (
    learner.stopping ??
    learner.gpus.find(gpu => gpu.warning)?.warning ??
    (learner.state === 'in' && here?.stuck ? here.error : null) ??
    (learner.state === 'failed' ? learner.detail : null)
  );
}

/** Write how long something has lasted, to the minute. */
export function describeWait(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 120) {
    return minutes < 1 ? 'under 1 min' : `${minutes} min`;
  }
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h` : `${Math.floor(hours / 24)} days`;
}

export const describeTries = (tries: number) => tries > 1 && `${tries} tries`;

/** List the exercises in the order of each learner's `results`. */
export const columnsOf = (lessons: ClassLesson[]): Column[] =>
  lessons.flatMap((lesson, n) =>
    lesson.exercises.map((exercise, m) => ({
      lesson,
      exercise,
      number: `${n + 1}.${m + 1}`
    }))
  );

export function describeProgress(progress?: Progress): string {
  if (!progress) {
    return 'not opened';
  }
  const error =
    progress.error &&
    `; ${progress.stuck ? 'stuck on' : 'got past'} ${progress.error}`;
  return `${progress.run} of ${progress.cells} cells run${error ?? ''}`;
}

export function summarise(lesson: Lesson, learners: Learner[]): LessonSummary {
  const counts = { done: 0, opened: 0, stuck: 0, none: 0 };
  const errors = new Map<string, number>();
  for (const { progress } of learners) {
    const own = progress[lesson.path];
    counts[progressKind(own)]++;
    if (own?.stuck && own.error) {
      errors.set(own.error, (errors.get(own.error) ?? 0) + 1);
    }
  }
  const [commonestError] = [...errors]
    .map(([text, times]) => ({ text, times }))
    .sort((a, b) => b.times - a.times);
  const here = learners.filter(
    each => each.state === 'in' && each.lesson === lesson.path
  ).length;
  return { ...counts, here, commonestError };
}

const EVENT_TEXTS: Partial<Record<string, (text: string) => string>> = {
  create: text => `created the class ${text}`,
  tutorial: text => `added ${text}`,
  'remove-tutorial': text => `removed ${text}`,
  settings: text => `changed: ${text}`,
  link: () => 'renewed the link',
  roster: text => `added ${text} from a roster`,
  prepare: () => 'had the class prepared',
  timetable: text => `${text || 'changed'} the timetable`,
  extension: text => `set an extension: ${text}`,
  'hand-ins': () => 'downloaded hand-ins',
  publish: text => `published ${text}`,
  'roll-back': text => `rolled back the ${text}`,
  release: text => `released solutions: ${text}`,
  hold: text => `held solutions: ${text}`,
  return: text => `returned the marks of ${text}`,
  'mark-again': text => `had ${text} marked again`,
  message: text => `wrote “${text}”`,
  visit: () => 'opened a server to help',
  password: () => 'reset a password',
  start: () => 'started servers',
  restart: () => 'restarted servers',
  stop: () => 'stopped servers',
  limit: text => `stopped a server, because ${text}`,
  remove: () => 'removed a learner',
  'take-back': () => 'took a learner back',
  export: () => 'exported all about a learner',
  erase: () => 'erased a learner',
  course: text => `linked the course ${text}`,
  staff: text => `came from the course as an ${text}`,
  collect: () => 'collected work',
  end: () => 'ended the class',
  reopen: () => 'reopened the class',
  delete: () => 'deleted the class',
  restore: () => 'restored the class'
};

export function describeEvent({
  actor,
  kind,
  text,
  learner
}: LogEvent): string {
  return `${actor} ${EVENT_TEXTS[kind]?.(text) ?? kind}${learner ? ` (${learner})` : ''}`;
}
