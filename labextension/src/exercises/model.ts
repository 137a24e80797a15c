import { digest } from '../digest';

/** One exercise, and where the learner stands with it. */
export interface Exercise {
  id: string;
  title: string;
  /** Null until its cell has run. */
  verdict: 'right' | 'wrong' | 'untouched' | 'unchecked' | null;
  reason: string;
  speed: string;
  /** It is unchecked only until another cell has run. */
  waiting: boolean;
  /** It counts in the tally. */
  checkable: boolean;
  /** The fingerprint of the cell that was judged. */
  code: string;
  /** The course has changed the exercise since it was judged. */
  outdated: boolean;
}

/** By the lesson's path. A lesson that has no exercises is left out. */
export type Exercises = Record<string, Exercise[] | undefined>;

/** Which of the lesson's cells a learner's cell is, if the hub wants to hear of its runs. */
export interface Place {
  /** Identifies the version of the lesson in which `cell` counts. */
  version: string;
  cell: number;
  /** The learner added it after that cell. */
  extra: boolean;
  /** Empty for a cell that only shows what earlier exercises do. */
  exercise: string;
  arming: string;
}

/** Stands for a cell's code on the hub, and says whether the learner added the cell. */
export function fingerprint(source: string, extra: boolean): string {
  return (extra ? '+' : '') + digest(source);
}

export function isOpen({ checkable, verdict }: Exercise): boolean {
  return checkable && verdict !== 'right';
}
