import { Signal } from '@lumino/signaling';

import {
  ClassStatus,
  Disk,
  GpuStatus,
  HubNotice,
  Lesson,
  Packages,
  Profile,
  request,
  Session,
  Syllabus
} from './api';
import { Exercises } from './exercises/model';

export function isNotebook({ path }: Lesson): boolean {
  return path.toLowerCase().endsWith('.ipynb');
}

/** What the learner is studying, and where they are in it. */
export class Course {
  readonly changed = new Signal<this, void>(this);
  session: Session | null = null;
  syllabi: Syllabus[] = [];
  reports: Profile[] = [];
  gpus: GpuStatus[] = [];
  disk: Disk | null = null;
  notices: HubNotice[] = [];
  class: ClassStatus | null = null;
  exercises: Exercises = {};
  packages: Packages | null = null;
  currentPath: string | null = null;
  /** The last lesson that was in front in this tab. */
  place: string | null = null;
  /** False once this tab's server has stopped, or is no longer open to it. */
  hasServer = true;
  updateReady = false;
  error: string | null = null;

  set(
    state: Partial<
      Pick<
        Course,
        | 'session'
        | 'syllabi'
        | 'reports'
        | 'gpus'
        | 'disk'
        | 'notices'
        | 'class'
        | 'exercises'
        | 'packages'
        | 'currentPath'
        | 'place'
        | 'hasServer'
        | 'updateReady'
        | 'error'
      >
    >
  ): void {
    Object.assign(this, state);
    this.changed.emit();
  }

  async load(): Promise<Session> {
    const [session, syllabi] = await Promise.all([
      request<Session>('GET', 'session'),
      request<Syllabus[]>('GET', 'syllabi')
    ]);
    this.set({ session, syllabi, error: null });
    return session;
  }

  async choose(name: string | null): Promise<Session> {
    const session = await request<Session>('PUT', 'syllabus', { name });
    this.set({ session, place: null });
    return session;
  }

  /** Find the lesson whose notebook or solution is at this path. */
  lessonAt(path: string | null): Lesson | undefined {
    return this.session?.lessons.find(
      lesson => path !== null && [lesson.path, lesson.solution].includes(path)
    );
  }

  /** A source file, a terminal or the overview doesn't take the learner out of their lesson. */
  get lesson(): Lesson | undefined {
    return (
      this.lessonAt(this.currentPath) ??
      this.lessonAt(this.place) ??
      this.lessonAt(this.session?.place ?? null)
    );
  }

  /** Find a neighbour of the current lesson. Before any lesson, the next one is the first. */
  neighbour(step: 1 | -1): Lesson | undefined {
    const lessons = this.session?.lessons ?? [];
    return lessons[lessons.findIndex(each => each === this.lesson) + step];
  }
}
