/** Each has a `letter` in a learner's `results`. The style sheet gives each letter its sign. */
export const VERDICTS = {
    right: { letter: 'r', label: 'Right' },
    wrong: { letter: 'w', label: 'Not yet' },
    unchecked: { letter: '?', label: "Can't be checked" },
    untouched: { letter: '.', label: 'Untouched' }
};
export const STATES = {
    in: { label: 'In', style: 'ach-in' },
    ready: { label: 'Ready', style: 'text-bg-info' },
    starting: { label: 'Starting', style: 'text-bg-primary' },
    queued: { label: 'Queued', style: 'text-bg-warning' },
    failed: { label: 'Failed', style: 'text-bg-danger' },
    elsewhere: { label: 'Elsewhere', style: 'text-bg-warning' },
    stopping: { label: 'Stopping', style: 'text-bg-secondary' },
    stopped: { label: 'Stopped', style: 'text-bg-secondary' },
    absent: { label: 'Not here', style: 'text-bg-secondary' }
};
export const FILTERS = [
    { label: 'Everyone', matches: () => true },
    { label: 'Hands up', matches: learner => learner.hand !== null },
    { label: 'Trouble', matches: learner => troubleOf(learner) !== null },
    ...Object.entries(STATES).map(([state, { label }]) => ({
        label,
        matches: (learner) => learner.state === state
    }))
];
export function progressKind(progress) {
    if (!progress) {
        return 'none';
    }
    if (progress.stuck) {
        return 'stuck';
    }
    return progress.run >= progress.cells ? 'done' : 'opened';
}
export const isUp = ({ state }) => ['ready', 'in'].includes(state);
export const canBeHelped = (learner) => learner.joined && isUp(learner);
/** Return what is wrong with a learner's server, or the error that they are stuck on. */
export function troubleOf(learner) {
    const here = learner.progress[learner.lesson ?? ''];
    return (learner.stopping ??
        learner.gpus.find(gpu => gpu.warning)?.warning ??
        (learner.state === 'in' && here?.stuck ? here.error : null) ??
        (learner.state === 'failed' ? learner.detail : null));
}
/** Write how long something has lasted, to the minute. */
export function describeWait(seconds) {
    const minutes = Math.floor(seconds / 60);
    if (minutes < 120) {
        return minutes < 1 ? 'under 1 min' : `${minutes} min`;
    }
    const hours = Math.floor(minutes / 60);
    return hours < 48 ? `${hours} h` : `${Math.floor(hours / 24)} days`;
}
export const describeTries = (tries) => tries > 1 && `${tries} tries`;
/** List the exercises in the order of each learner's `results`. */
export const columnsOf = (lessons) => lessons.flatMap((lesson, n) => lesson.exercises.map((exercise, m) => ({
    lesson,
    exercise,
    number: `${n + 1}.${m + 1}`
})));
export function describeProgress(progress) {
    if (!progress) {
        return 'not opened';
    }
    const error = progress.error &&
        `; ${progress.stuck ? 'stuck on' : 'got past'} ${progress.error}`;
    return `${progress.run} of ${progress.cells} cells run${error ?? ''}`;
}
export function summarise(lesson, learners) {
    const counts = { done: 0, opened: 0, stuck: 0, none: 0 };
    const errors = new Map();
    for (const { progress } of learners) {
        const own = progress[lesson.path];
        counts[progressKind(own)]++;
        if (own?.stuck && own.error) {
            errors.set(own.error, (errors.get(own.error) ?? 0) + 1);
        }
    }
    const [commonestError] = [...errors]
        .map(([text, times]) => ({ text, times }))
        .sort((a, b) => b.times - a.times);
    const here = learners.filter(each => each.state === 'in' && each.lesson === lesson.path).length;
    return { ...counts, here, commonestError };
}
const EVENT_TEXTS = {
    create: text => `created the class ${text}`,
    tutorial: text => `added ${text}`,
    'remove-tutorial': text => `removed ${text}`,
    settings: text => `changed: ${text}`,
    link: () => 'renewed the link',
    roster: text => `added ${text} from a roster`,
    prepare: () => 'had the class prepared',
    timetable: text => `${text || 'changed'} the timetable`,
    extension: text => `set an extension: ${text}`,
    'hand-ins': () => 'downloaded hand-ins',
    publish: text => `published ${text}`,
    'roll-back': text => `rolled back the ${text}`,
    release: text => `released solutions: ${text}`,
    hold: text => `held solutions: ${text}`,
    return: text => `returned the marks of ${text}`,
    'mark-again': text => `had ${text} marked again`,
    message: text => `wrote “${text}”`,
    visit: () => 'opened a server to help',
    password: () => 'reset a password',
    start: () => 'started servers',
    restart: () => 'restarted servers',
    stop: () => 'stopped servers',
    limit: text => `stopped a server, because ${text}`,
    remove: () => 'removed a learner',
    'take-back': () => 'took a learner back',
    export: () => 'exported all about a learner',
    erase: () => 'erased a learner',
    course: text => `linked the course ${text}`,
    staff: text => `came from the course as an ${text}`,
    collect: () => 'collected work',
    end: () => 'ended the class',
    reopen: () => 'reopened the class',
    delete: () => 'deleted the class',
    restore: () => 'restored the class'
};
export function describeEvent({ actor, kind, text, learner }) {
    return `${actor} ${EVENT_TEXTS[kind]?.(text) ?? kind}${learner ? ` (${learner})` : ''}`;
}
