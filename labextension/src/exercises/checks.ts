import { Poll } from '@lumino/polling';

import { ApiError, request } from '../api';
import { Course } from '../course';
import { Exercise, Exercises, fingerprint, Place } from './model';
import { Outcome } from './observing';

const POLL_MS = 5000;
const REFRESH_MS = 30_000;
const MAX_QUEUED = 300;
const UNREACHABLE = 'The hub can’t be reached just now.';
const LATER = 'This run will be checked as soon as it can be.';

/** One run of a cell that the hub wants to hear of. */
export interface Run {
  path: string;
  cellId: string;
  place: Place;
  source: string;
  state: 'running' | 'sending' | 'delayed' | 'refused' | 'judged' | 'lost';
  /** Why it is delayed or refused. */
  problem?: string;
  /** The exercises whose verdicts it changed. */
  changed?: string[];
}

/** Has runs judged, in order, and keeps the course's verdicts up to date. No cell waits for it. */
export class Checks {
  /** Settles once the hub has first been asked for the verdicts. */
  readonly loaded: Promise<void>;
  /** The last run of each cell, by its notebook's path and its id. */
  private runs = new Map<string, Run>();
  private queue: [Run, Outcome][] = [];
  private isBusy = false;
  private refreshed = -Infinity;

  constructor(
    private course: Course,
    private onJudged: (run: Run) => void
  ) {
    new Poll({
      name: 'ach-hub:exercises',
      frequency: { interval: POLL_MS, backoff: false },
      standby: () => document.hidden && this.queue.length === 0,
      factory: () => this.work()
    });
    let revision = course.session?.revision;
    course.changed.connect(({ session }) => {
      if (session?.revision !== revision) {
        revision = session?.revision;
        this.refresh();
      }
    });
    window.addEventListener('focus', () => this.refresh()); // Another tab may have run cells.
    this.loaded = this.work();
  }

  lastRun(path: string, cellId: string): Run | undefined {
    return this.runs.get(`${path}\n${cellId}`);
  }

  async follow(run: Run, running: Promise<Outcome | null>): Promise<void> {
    this.runs.set(`${run.path}\n${run.cellId}`, run);
    this.course.set({});
    const outcome = await running;
    if (!outcome) {
      run.state = 'lost';
    } else if (this.queue.length >= MAX_QUEUED) {
      refuse(run, 'Too many runs are waiting for their check. Run it later.');
    } else {
      const [delayed] =
        this.queue.find(([each]) => each.path === run.path && each.problem) ??
        [];
      run.state = delayed ? 'delayed' : 'sending';
      run.problem = delayed?.problem;
      this.queue.push([run, outcome]);
      if (!delayed) {
        void this.work();
      }
    }
    this.course.set({});
  }

  private refresh(): void {
    this.refreshed = -Infinity;
    void this.work();
  }

  /** One request at a time, so that an older answer never replaces a newer one. */
  private async work(): Promise<void> {
    if (this.isBusy || !this.course.hasServer) {
      return;
    }
    this.isBusy = true;
    // A visitor follows what the learner runs.
    const age = this.course.session?.visiting ? 0 : REFRESH_MS;
    if (Date.now() - this.refreshed > age) {
      await this.load();
    }
    // A lesson whose check is not ready holds up no other.
    const delays = new Map<string, string>();
    for (let at = 0; at < this.queue.length;) {
      const [run, outcome] = this.queue[at];
      const delay = delays.get(run.path) ?? (await this.send(run, outcome));
      if (delay) {
        delays.set(run.path, delay);
        Object.assign(run, { state: 'delayed', problem: `${delay} ${LATER}` });
        at++;
      } else {
        this.queue.splice(at, 1);
      }
    }
    this.isBusy = false;
    if (delays.size > 0) {
      this.course.set({});
    }
  }

  private async load(): Promise<void> {
    try {
      this.refreshed = Date.now();
      this.course.set({
        exercises: await request<Exercises>('GET', 'exercises')
      });
    } catch {
      this.refreshed = -Infinity;
    }
  }

  /** Returns the reason if the run has to be sent again later. */
  private async send(run: Run, outcome: Outcome): Promise<string | null> {
    const { path, source } = run;
    const { version, cell, extra } = run.place;
    const before = this.course.exercises[path] ?? [];
    let after = before;
    try {
      const code = fingerprint(source, extra);
      const body = { path, version, cell, extra, source, code };
      ({ exercises: after } = await request<{ exercises: Exercise[] }>(
        'POST',
        'exercises/runs',
        { ...body, ...outcome }
      ));
      run.state = 'judged';
      run.problem = undefined;
      run.changed = after
        .filter(each => !before.some(old => isSame(old, each)))
        .map(each => each.id);
    } catch (error) {
      if (!(error instanceof ApiError)) {
        return UNREACHABLE;
      }
      if (error.status === 429 || error.status === 503) {
        return error.message.split(/(?<=\.) /)[0];
      }
      refuse(run, error.message);
    }
    this.course.set({ exercises: { ...this.course.exercises, [path]: after } });
    this.onJudged(run);
    return null;
  }
}

function refuse(run: Run, problem: string): void {
  Object.assign(run, { state: 'refused', problem });
}

function isSame(one: Exercise, other: Exercise): boolean {
  const keys = ['id', 'verdict', 'reason', 'speed'] as const;
  return keys.every(key => one[key] === other[key]);
}
