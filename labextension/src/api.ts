import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import { tieToWorkspace } from './tab/workspace';

export const settings = tieToWorkspace(ServerConnection.makeSettings());

export interface Lesson {
  path: string;
  title: string;
  solution: string | null;
  /** The source files that go with a lesson that is no notebook. */
  sources: string[];
}

export interface Syllabus {
  name: string;
  title: string;
}

export type Tool = 'nsys' | 'ncu';

export interface Session {
  title: string;
  syllabus: string | null;
  commit: string;
  revision: string;
  /** Identifies this start of the server. */
  server: string;
  /** The options with which the spawn page starts this workspace again. */
  spawn_query: string;
  landing: string;
  lessons: Lesson[];
  /** The lesson that the learner was last in, in any tab or browser. */
  place: string | null;
  slides: string[];
  streamers: Tool[];
  gpus: { uuid: string | null; name: string }[];
  gpu_notice: string | null;
  warnings: string[];
  class: string | null;
  held: string[];
  /** The paths of the operator's data folders. */
  shared: string[];
  /** Whether this is someone else's server, as when an instructor helps. */
  visiting?: boolean;
}

export interface LessonProgress {
  run: number;
  cells: number;
  error: string | null;
  stuck: boolean;
}

export interface ClassEvent {
  id: number;
  time: number;
  actor: string;
  kind: 'message' | 'visit' | 'password';
  text: string;
}

export interface Receipt {
  id: number;
  taken: number;
  by: 'deadline' | 'learner';
  late: boolean;
  state: 'kept' | 'empty';
  digest: string;
  left_out: string[];
  /** Whether it is the version that is marked. */
  counts: boolean;
}

/** Times are seconds since the epoch. */
export interface DatedLesson {
  path: string;
  title: string;
  deadline: number | null;
  extended: boolean;
  past: boolean;
  solution: number | null;
  /** Newest first. */
  receipts: Receipt[];
}

export interface Timetable {
  time_zone: string;
  next_release: number | null;
  next_lab: number | null;
  due_soon: boolean;
  lessons: DatedLesson[];
}

export interface ReturnedMark {
  lesson: string;
  title: string;
  /** When the version that it is for was kept. */
  taken: number;
  late: boolean;
  mark: {
    points: number;
    max_points: number;
    adjustment: number;
    comment: string;
    exercises: {
      title: string;
      points: number;
      max_points: number;
      reason: string;
      comment: string;
    }[];
  };
}

export interface ClassStatus {
  name: string;
  title: string;
  /** The name of the one of its `tutorials` that this server has. */
  tutorial: string;
  tutorials: { name: string; title: string }[];
  instructors: string[];
  hand: boolean;
  timetable: Timetable | null;
  progress: Record<string, LessonProgress>;
  marks: ReturnedMark[];
  visitors: string[];
  /** Newest first. */
  events: ClassEvent[];
}

/** Sizes are in bytes. */
export interface Disk {
  used: number;
  limit: number;
  warning: string | null;
}

/** Something that the hub wants the learner to know. Its text may change under one `id`. */
export interface HubNotice {
  id: string;
  message: string;
}

export interface Status {
  gpus: GpuStatus[];
  class: ClassStatus | null;
  stops_in: number | null;
  disk: Disk | null;
  notices: HubNotice[];
}

export interface Change {
  path: string;
  outcome: string;
  description: string;
  moved_from: string | null;
}

export interface Report {
  changes: Change[];
  warnings?: string[];
}

export interface Backup {
  id: string;
  time: string;
  reason: string;
  files: string[];
}

/** A kernel or a program of the learner's that holds GPU memory. */
export interface GpuHolder {
  id: string;
  kernel: boolean;
  name: string;
  memory: number;
}

/** Sizes are in bytes. What a GPU doesn't report is null. */
export interface GpuStatus {
  uuid: string;
  name: string;
  memory: number | null;
  memory_used: number | null;
  your_memory: number | null;
  /** What the learner is promised, and may use for now. Null if the GPU is not shared. */
  share: number | null;
  allowance: number | null;
  holders: GpuHolder[];
  load: number | null;
  sharing: number;
  warning: string | null;
}

export interface Profile {
  path: string;
  tool: Tool;
  modified: number;
}

export interface Packages {
  packages: {
    language: string;
    name: string;
    version: string;
    /** The version that it hides, which is empty if that is not known. */
    shadows: string | null;
  }[];
  problem: string | null;
  can_undo: boolean;
}

/** The server refused a request, and said why. Any other failure may pass by itself. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly log: string
  ) {
    super(message);
  }
}

export function serverUrl(...parts: string[]): string {
  return URLExt.join(settings.baseUrl, ...parts);
}

export function download(url: string): void {
  const link = document.createElement('a');
  link.href = url;
  link.download = '';
  link.click();
}

export async function request<T>(
  method: string,
  route: string,
  body?: object
): Promise<T> {
  const response = await ServerConnection.makeRequest(
    `${serverUrl('ach/api')}/${route}`,
    { method, body: body && JSON.stringify(body) },
    settings
  );
  if (!response.ok) {
    const { message, log } = (await response
      .clone()
      .json()
      .catch(() => ({}))) as Partial<ApiError>;
    if (message !== undefined && log !== undefined) {
      throw new ApiError(message, response.status, log);
    }
    throw await ServerConnection.ResponseError.create(response);
  }
  return (await response.json()) as T;
}
