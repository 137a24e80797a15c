import { find, h, render, showText } from './dom.js';
import { details, endHelp, help } from './learner-actions.js';
import { LearnerTable } from './learner-table.js';
import { Pager } from './pager.js';
import { isInSection } from './sections.js';
import { FILTERS, isUp } from './summaries.js';
/** The names that are ticked. Whatever hides rows clears it, or an action would reach them. */
export const selected = new Set();
let filter = FILTERS[0];
export function showOnly(chosen) {
    filter = chosen;
    selected.clear();
}
export function learnersTab(board) {
    const pager = new Pager(find('#ach-learners-pager'), () => {
        selected.clear();
        draw();
    });
    const table = new LearnerTable(find('#ach-grid'), {
        select(name, chosen) {
            const names = name ? [name] : pager.found.map(each => each.name);
            names.forEach(each => chosen ? selected.add(each) : selected.delete(each));
            draw();
        },
        open: user => details(board, user),
        help: user => board.attempt(() => help(board, user)),
        endHelp: user => board.attempt(() => endHelp(board, user))
    });
    function draw() {
        const { data } = board;
        const names = new Set(data.learners.map(each => each.name));
        selected.forEach(each => names.has(each) || selected.delete(each));
        const shown = pager
            .choose(data.learners.filter(filter.matches))
            .map(learner => withOtherTutorial(learner, data));
        table.draw(data.lessons, shown, selected);
        const empty = names.size
            ? 'Nobody.'
            : 'Nobody has joined yet. Show the projector page.';
        showText(find('#ach-nobody'), shown.length ? null : empty);
        showText(find('#ach-audience'), `For ${board.audience}:`);
        find('[data-action=remove]').hidden = !selected.size || !data.is_owner;
        drawFilters(data.learners.filter(isInSection), draw);
    }
    return draw;
}
/** Say where a learner is, if that is in another of the class's tutorials. */
function withOtherTutorial(learner, data) {
    const other = data.tutorials.find(each => each.name === learner.tutorial);
    return other && other.name !== data.tutorial && isUp(learner)
        ? { ...learner, detail: `In ${other.title}` }
        : learner;
}
function drawFilters(learners, redraw) {
    const counts = FILTERS.map(({ matches }) => learners.filter(matches).length);
    render(find('#ach-filters'), [counts, filter.label], () => FILTERS.map((each, n) => (counts[n] > 0 || n === 0 || each === filter) &&
        h('button', {
            class: `btn btn-sm rounded-pill btn-${each === filter ? '' : 'outline-'}secondary`,
            'aria-pressed': `${each === filter}`,
            onclick() {
                showOnly(each);
                redraw();
            }
        }, `${each.label} `, h('strong', {}, counts[n]))));
}
