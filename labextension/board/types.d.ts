// The JSON of the classes API, as far as these pages read it. docs/classes-api.md has all of it.
// Times are seconds since 1970, and sizes are bytes.

export interface Lesson {
  path: string;
  title: string;
  solution: string | null;
  /** The notebook that validation runs for this lesson. */
  validated: string | null;
}

export interface ClassLesson extends Lesson {
  /** Whether the class still holds its solution back. */
  held: boolean;
  exercises: Exercise[];
  /** Why none of its exercises can be checked just now. Null once its key is ready. */
  key: { state: 'making' | 'failed'; message: string } | null;
}

export type Verdict = 'right' | 'wrong' | 'untouched' | 'unchecked';

export interface Exercise {
  id: string;
  title: string;
  /** Why nobody's answer to it can be checked. */
  uncheckable: string | null;
  /** How many of the learners who have joined have each verdict. */
  counts: Record<Verdict, number>;
  /** How many are stuck on it now. */
  stuck: number;
  /** The commonest reasons why it is not right yet, the most common first. */
  reasons: { text: string; count: number }[];
}

/** One learner's latest result in one exercise. */
export interface Result {
  lesson: string;
  exercise: string;
  verdict: Verdict;
  reason: string;
  speed: string;
  wrong_since: number | null;
  tries: number;
}

/** An entry of the queue for help. */
export interface Need {
  learner: string;
  kind: 'hand' | 'exercise' | 'error' | 'failed' | 'visited';
  since: number | null;
  reason: string;
  tries: number;
  tutorial: string;
  lesson: { path: string; title: string } | null;
  exercise: { id: string; title: string } | null;
}

export interface Syllabus {
  name: string;
  title: string;
  lessons: string[];
}

export interface Tutorial {
  name: string;
  title: string;
  commit: string;
  image: string;
  lessons: Lesson[];
  syllabi: Syllabus[];
  /** What the hub inferred about a plain repository. */
  solutions: string[];
  inferred: string[];
  build?: Build | null;
}

/** How the build of a tutorial's environment stands. */
export interface Build {
  stage: 'new' | 'waiting' | 'building' | 'ready' | 'failed' | 'refused';
  message: string;
  lines: string[];
}

/** A repository that an instructor has pasted. */
export interface Repository {
  name: string;
  url: string;
  folder: string;
  has_token: boolean;
  deploy_key: string | null;
  host_key: string | null;
  problem: string | null;
  needs: 'token' | 'deploy_key' | 'host_key' | null;
}

export interface CheckFinding {
  path: string;
  level: 'error' | 'warning';
  message: string;
}

/** How far the hub is with reading a pasted repository, and what it found. */
export interface Look extends Repository {
  state: 'fetching' | 'checking' | 'ready' | 'failed';
  bytes: number;
  tutorials: Tutorial[];
  findings: CheckFinding[];
  more_findings: number;
}

/** The settings that are check boxes. */
export type Switch =
  'exclusive' | 'hold_solutions' | 'class_only' | 'roster_only';

/** The settings of a class whose servers are jobs of a cluster. */
export type JobOption = 'partition' | 'account' | 'reservation' | 'qos';

export interface Preparation {
  at: number;
  begins: number;
  state: 'scheduled' | 'running' | 'done' | 'failed';
  detail: string;
}

export interface Member {
  full_name: string;
  section: string;
  name: string;
  joined: boolean;
}

export interface Class
  extends Record<Switch, boolean>, Record<JobOption, string | null> {
  name: string;
  title: string;
  /** The one of its `tutorials` that was asked about. The fields on content are about that. */
  tutorial: string;
  tutorials: { name: string; title: string; removable: boolean }[];
  repository: Repository | null;
  ref: string | null;
  commit: string;
  syllabus: string | null;
  /** Whether the instructor composed the syllabus. */
  composed: boolean;
  gpus: number | null;
  head_count: number | null;
  /** How many seats are ready for newcomers. */
  spares: number;
  instructors: string[];
  assistants: string[];
  lms_courses: string[];
  code: string;
  join_url: string;
  link_open: boolean;
  ended: boolean;
  image: { name: string; id: string | null };
  images: string[];
  preparation: Preparation | null;
  learners: Member[];
  removed: string[];
}

export interface ClassList {
  classes: Class[];
  deleted: { name: string }[];
}

/** What the reply to a change may tell the instructor. */
export interface Notes {
  notes?: string[];
}

export interface Progress {
  run: number;
  cells: number;
  error: string | null;
  stuck: boolean;
}

export interface Gpu {
  uuid: string;
  name: string;
  memory: number | null;
  your_memory: number | null;
  share: number | null;
  warning: string | null;
}

export type SeatState =
  | 'in'
  | 'ready'
  | 'starting'
  | 'queued'
  | 'failed'
  | 'elsewhere'
  | 'stopping'
  | 'stopped'
  | 'absent';

export interface Learner extends Member {
  state: SeatState;
  detail: string;
  /** When they raised their hand. */
  hand: number | null;
  gpus: Gpu[];
  /** The tutorial that they last started. */
  tutorial: string;
  commit: string | null;
  due_commit: string;
  image: string | null;
  old_image: boolean;
  /** The lessons whose solutions were released to this learner in particular. */
  released: string[];
  /** The path of the lesson that they are working in. */
  lesson: string | null;
  /** By the path of each lesson that they have opened. */
  progress: Partial<Record<string, Progress>>;
  /** A letter for each exercise of the lessons, in order. */
  results: string;
  visitors: string[];
  /** The other classes that hold solutions from them. */
  held_by: string[];
  /** Why and when the hub will stop their server, once they have been warned. */
  stopping: string | null;
}

export interface LogEvent {
  time: number;
  actor: string;
  kind: string;
  learner: string | null;
  text: string;
}

export interface BoardData extends Class {
  is_owner: boolean;
  /** Whether it has a deadline or a hand-in. */
  has_marks: boolean;
  tutorial_title: string;
  lessons: ClassLesson[];
  learners: Learner[];
  queue: Need[];
  /** The exercise on which most are stuck, or else that most have wrong. */
  hardest: { lesson: string; exercise: string } | null;
  events: LogEvent[];
  problem: string | null;
  build: Build | null;
  data_problems: string[];
  image_step: string | null;
  disk: { message: string; urgent: boolean } | null;
  budget: { message: string; urgent: boolean } | null;
  days_recoverable: number;
  /** The time on the hub's clock. */
  now: number;
}

export interface Fit {
  fits: boolean;
  checks: { name: string; fits: boolean; message: string }[];
}

export interface ChangedFile {
  path: string;
  kind: string;
  lesson: string | null;
  opened_by: number;
}

/** What publishing a commit would change. */
export interface Changes {
  from: string;
  commit: string;
  commits: { subject: string }[];
  files: ChangedFile[];
  more_files: number;
  image: string;
  build: Build | null;
  warnings: string[];
}

/** The settings that say how to read a roster. */
export type RosterChoice =
  'roster_sheet' | 'roster_heading_line' | 'roster_column';

export interface RosterPreview {
  names: string[];
  added: string[];
  dropped: string[];
  changed: string[];
  particulars: Record<string, { full_name?: string; section?: string }>;
  left_out: string[];
  problem: string | null;
  /** The choice that would settle `problem`. */
  asks_for: RosterChoice | null;
  sheets: string[];
  lines: { line: number; text: string }[];
  heading_line: number | null;
  columns: { number: number; text: string }[];
  column: number | null;
}

export interface NotebookOutcome {
  path: string;
  ok: boolean;
  result: 'failed' | 'not_run' | 'needs_gpu' | 'passed';
  seconds: number;
  slow: boolean;
  usual_seconds: number | null;
  error: string | null;
  /** The cell that failed, counted from 1. */
  cell: number | null;
  source: string;
  output: string;
}

export interface Run {
  id: number;
  ok: boolean;
  slow: boolean;
  partition: string | null;
  state:
    'waiting' | 'running' | 'cancelled' | 'passed' | 'needs_gpu' | 'failed';
  step: string | null;
  failure: string | null;
  commit: string;
  image: string | null;
  gpus: string[];
  driver: string | null;
  asker: string;
  may_cancel: boolean;
  ended: number | null;
  seconds: number;
  total: number;
  parameters: Record<string, string>;
  metrics: Record<string, number | null>;
  notes: string[];
  notebooks: NotebookOutcome[];
  left_out: string[];
}

export interface RunHistory {
  runs: Run[];
  /** The runs on the very commit and image that were asked about. */
  own_runs: Run[];
}
