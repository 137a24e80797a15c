// The replies of the timetable's routes. Dates are the class's wall clock: 2027-02-01 09:00.

export interface NamedLesson {
  /** Its path. */
  lesson: string;
  tutorial: string;
  title: string;
}

export interface DatedLesson extends NamedLesson {
  release: string | null;
  deadline: string | null;
  solution: string | null;
  labs: string[];
  lab_problems: string[];
  released: boolean;
  held_files: string[];
  more_held_files: number;
  hand_ins: Record<'on_time' | 'late' | 'empty' | 'being_kept', number>;
}

export interface Timetable {
  time_zone: string | null;
  now: string;
  lessons: DatedLesson[];
  extensions: (NamedLesson & { learner: string; until: string })[];
  problem: string | null;
  may_change: boolean;
  notes?: string[];
}
