// The words for a mark's states, and the filters that the Marks tab and the marking page share.
import type { MarkedLearner, MarkState, MarkSummary } from './mark-types.js';

export const STATES: Record<MarkState, [label: string, style: string]> = {
  needs_person: ['Needs a person', 'warning'],
  waiting: ['Waiting', 'secondary'],
  missing: ['Missing', 'danger'],
  marked: ['Not returned', 'info'],
  returned: ['Returned', 'success']
};

/** `show` is a state, "late", or empty for all. */
export const isShown = (mark: MarkSummary | null, show: string) =>
  !show || mark?.state === show || (show === 'late' && Boolean(mark?.late));

export const inSection = (learner: MarkedLearner, section: string) =>
  !section || learner.section === section;

export const rounded = (points: number) => Math.round(points * 100) / 100;
