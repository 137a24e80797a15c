// What the routes of marks send. docs/classes-api.md describes them.

export type MarkState =
  'waiting' | 'needs_person' | 'missing' | 'marked' | 'returned';

export interface MarkSummary {
  /** Of the hand-in that counts. */
  id: number;
  state: MarkState;
  points: number | null;
  late: boolean;
  detail: string;
}

export interface MarkedLesson {
  key: string;
  title: string;
  max_points: number | null;
}

export interface MarkedLearner {
  name: string;
  full_name: string;
  section: string;
  /** One for each lesson. */
  marks: (MarkSummary | null)[];
}

export interface Gradebook {
  lessons: MarkedLesson[];
  learners: MarkedLearner[];
  /** Who is in no export, and why. */
  left_out: Record<string, string>;
}

export interface MarkedExercise {
  id: string;
  title: string;
  verdict: '' | 'right' | 'wrong' | 'untouched' | 'unchecked';
  reason: string;
  cell: number | null;
  max_points: number;
  hub_points: number | null;
  /** What staff have set. */
  points: number | null;
  comment: string;
}

export interface Mark {
  id: number;
  learner: string;
  lesson: string;
  revision: number;
  marker: string;
  state: MarkState;
  detail: string;
  is_waiting: boolean;
  max_points: number;
  adjustment: number;
  comment: string;
  exercises: MarkedExercise[];
  versions: {
    id: number;
    taken: number;
    late: boolean;
    by: 'deadline' | 'learner';
    state: 'kept' | 'empty';
    counts: boolean;
  }[];
}
