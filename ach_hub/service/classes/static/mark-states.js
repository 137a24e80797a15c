export const STATES = {
    needs_person: ['Needs a person', 'warning'],
    waiting: ['Waiting', 'secondary'],
    missing: ['Missing', 'danger'],
    marked: ['Not returned', 'info'],
    returned: ['Returned', 'success']
};
/** `show` is a state, "late", or empty for all. */
export const isShown = (mark, show) => !show || mark?.state === show || (show === 'late' && Boolean(mark?.late));
export const inSection = (learner, section) => !section || learner.section === section;
export const rounded = (points) => Math.round(points * 100) / 100;
