// What the operator's API answers. Sizes are in bytes, and times in seconds since the epoch.

export interface Whose {
  learner: string;
  class: string | null;
  tutorial: string | null;
}

export interface Holder extends Whose {
  since: number | null;
  exclusive: boolean;
  share: number | null;
  memory: number | null;
}

/** A process that is not known to be a learner's. */
export interface OtherProcess {
  pid: number | null;
  memory: number | null;
  command: string;
  /** False while the hub has not traced it. */
  foreign: boolean;
}

export interface Loan {
  state: 'kept' | 'lent' | 'recalled';
  due: number | null;
  trouble: string;
}

export type GpuState =
  'ready' | 'drained' | 'faulty' | 'lost' | 'excluded' | 'taken' | 'lent';

export interface Card {
  uuid: string;
  name: string;
  /** The card that a MIG instance is part of. */
  card: string | null;
  state: GpuState;
  detail: string;
  loan: Loan | null;
  slots: number;
  free: number;
  memory: number | null;
  memory_used: number | null;
  foreign_memory: number;
  load: number | null;
  holders: Holder[];
  others: OtherProcess[];
}

export interface Disk {
  /** Whether learners' work is on it. */
  shared: boolean;
  free: number;
  used: number;
  low: boolean;
  quota: number | null;
  largest: (Whose & { used: number; limit: number })[];
}

export interface Overview {
  now: number;
  backend: string;
  /** Whether the hub can read the GPUs' memory and load. */
  measured: boolean;
  driver_fault: string | null;
  servers: number;
  gpus_read_at: number;
  gpus: Card[];
  queue: (Whose & {
    need: string;
    obstacle: string | null;
    due: string | null;
  })[];
  stopping: (Whose & { at: number; cause: string })[];
  disk: Disk;
}

export interface Sample {
  time: number;
  memory: number | null;
  foreign: number;
  load: number | null;
}

export interface Samples {
  from: number;
  to: number;
  /** The seconds that one sample covers. */
  step: number;
  gpus: Partial<Record<string, Sample[]>>;
}

export interface Finding {
  check: string;
  level: 'ok' | 'warning' | 'failure' | 'untried';
  message: string;
  fix: string;
}

export interface Checks {
  running: boolean;
  finished: number | null;
  checks: Finding[];
}

export type Kind = 'class' | 'learner';

export interface WeeklyUse extends Record<Kind, string> {
  /** The date of its Monday. */
  week: string;
  gpu_hours: number;
}

export interface GpuHours {
  time_zone: string;
  weeks: string[];
  rows: WeeklyUse[];
}

export interface Budget {
  kind: Kind;
  name: string;
  /** False if it is the config's default. */
  own: boolean;
  /** Null, like the next two, where there is no limit. */
  hours: number | null;
  period: 'week' | 'total' | null;
  used: number | null;
}

export interface Budgets extends Record<`per_${Kind}`, number | null> {
  longest_session: number;
  budgets: Budget[];
}
