import { Signal } from '@lumino/signaling';

import {
  ClassStatus,
  Disk,
  GpuStatus,
  Lesson,
  Packages,
  Profile,
  request,
  Session,
  Syllabus
} from './api';

/** What the learner is studying, and where they are in it. */
export class Course {
  readonly changed = new Signal<this, void>(this);
  session: Session | null = null;
  syllabi: Syllabus[] = [];
  reports: Profile[] = [];
  gpus: GpuStatus[] = [];
  disk: Disk | null = null;
  class: ClassStatus | null = null;
  packages: Packages | null = null;
  currentPath: string | null = null;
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
        | 'class'
        | 'packages'
        | 'currentPath'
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
    this.set({ session });
    return session;
  }

  isCurrent(lesson: Lesson): boolean {
    return (
      this.currentPath !== null &&
      [lesson.path, lesson.solution].includes(this.currentPath)
    );
  }

  /** From outside the lessons, the next one is the first. */
  neighbour(step: 1 | -1): Lesson | undefined {
    const lessons = this.session?.lessons ?? [];
    return lessons[lessons.findIndex(lesson => this.isCurrent(lesson)) + step];
  }
}
