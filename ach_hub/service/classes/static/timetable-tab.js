// The tab with the class's dates, extensions and hand-ins.
import { call, service } from './api.js';
import { count, find, h, render, showText } from './dom.js';
import { isInSection } from './sections.js';
import * as dialogs from './timetable-dialogs.js';
const FRESH_MS = 5000;
export function timetableTab(board) {
    let table;
    let asked = -Infinity;
    let lastEvent;
    async function refresh() {
        const mine = (asked = performance.now());
        const found = await call('GET', `classes/${board.name}/timetable`);
        if (mine === asked) {
            draw(board, (table = found));
        }
    }
    find('[data-tab=timetable]').addEventListener('click', ({ target }) => {
        const button = target.closest('[data-dialog]');
        const name = button?.dataset.dialog;
        if (name && table) {
            OPENERS[name](board, table);
        }
    });
    return () => {
        if (table) {
            draw(board, table); // The section may have changed.
        }
        // Every change is logged, so a new line of the log shows that it is time to ask again.
        const event = board.data.events[0]?.time;
        if (event !== lastEvent || performance.now() > asked + FRESH_MS) {
            lastEvent = event;
            void refresh().catch(() => null); // The board's own poll reports the same cause.
        }
    };
}
const OPENERS = {
    edit: dialogs.edit,
    weekly: dialogs.weekly,
    file: dialogs.fromFile,
    extend: dialogs.extend
};
function draw(board, table) {
    const { lessons, time_zone: zone } = table;
    const here = board.data.learners.filter(isInSection).map(each => each.name);
    const extensions = table.extensions.filter(x => here.includes(x.learner));
    const hasDeadlines = lessons.some(each => each.deadline);
    const isDated = lessons.some(dialogs.hasDates);
    find('#ach-timetable-changes').hidden = !table.may_change;
    find('#ach-timetable-deadlines').hidden = !hasDeadlines;
    showText(find('#ach-timetable-problem'), table.problem);
    showText(find('#ach-timetable-about'), isDated
        ? `Times are in ${zone}, where it is ${inWords(table.now)}.`
        : 'This class has no dates, so learners get every lesson at once. For a term, a timetable ' +
            'releases lessons and solutions, keeps work at deadlines, and prepares labs.');
    find('#ach-timetable').hidden = !isDated;
    render(find('#ach-timetable tbody'), lessons, () => lessons.map(lesson => row(board, lesson, table.now)));
    render(find('#ach-extensions'), extensions, () => [
        extensions.length > 0 && h('h2', { class: 'h6 mt-4' }, 'Extensions'),
        h('ul', { class: 'list-unstyled' }, extensions.map(({ learner, lesson, tutorial, title, until }) => h('li', { class: 'mb-1' }, h('strong', {}, learner), `: ${title}, until ${inWords(until)}`, h('button', {
            class: 'btn btn-link btn-sm py-0 align-baseline',
            'aria-label': `Take back the extension of ${learner} for ${title}`,
            onclick: () => dialogs.takeBack(board, learner, { lesson, tutorial, title })
        }, 'Take back…'))))
    ]);
}
function row(board, lesson, now) {
    const cell = (...children) => h('td', { class: 'text-nowrap pe-3' }, ...children);
    const held = lesson.held_files.length + lesson.more_held_files;
    return h('tr', {}, h('th', { scope: 'row', class: 'fw-normal' }, lesson.title, !lesson.released &&
        h('span', { class: 'badge text-bg-secondary ms-2' }, 'Held'), held > 0 &&
        h('details', { class: 'small text-body-secondary' }, h('summary', {}, `with ${count(held, 'file')}`), lesson.held_files.map(path => h('div', {}, path)), lesson.more_held_files > 0 && `and ${lesson.more_held_files} more`)), cell(inWords(lesson.release, now)), cell(lesson.labs.map(lab => h('div', {}, inWords(lab, now))), lesson.lab_problems.map(text => h('div', { class: 'small text-wrap text-danger-emphasis' }, text))), cell(inWords(lesson.deadline, now)), cell(inWords(lesson.solution, now)), h('td', {}, handIns(board, lesson)));
}
function handIns(board, dated) {
    const { lesson, tutorial, title, hand_ins: counts } = dated;
    const figures = Object.entries({
        'on time': counts.on_time,
        late: counts.late,
        'with no work': counts.empty,
        'being kept': counts.being_kept
    }).filter(([, number]) => number);
    const query = new URLSearchParams({ lesson, tutorial });
    return (figures.length > 0 &&
        h('a', {
            href: `${service}api/classes/${board.name}/hand-ins.zip?${query}`,
            title: `Download the hand-ins of ${title}`
        }, figures.map(([what, number]) => `${number} ${what}`).join(' · ')));
}
/** Write a time of the class's wall clock, whatever the browser's time zone is. This year's has no year. */
function inWords(local, now = '') {
    return (local &&
        new Date(`${local.replace(' ', 'T')}Z`).toLocaleString([], {
            timeZone: 'UTC',
            weekday: 'short',
            day: 'numeric',
            month: 'short',
            year: local.slice(0, 4) === now.slice(0, 4) ? undefined : 'numeric',
            hour: 'numeric',
            minute: '2-digit'
        }));
}
