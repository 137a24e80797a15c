// The box that shows how a tutorial's validation runs went, on the board and for a new class.
import { call, messageOf, poll } from './api.js';
import { openDialog } from './dialog.js';
import { formatTime, h, render, showText } from './dom.js';
const POLL_MS = 2000;
const QUIET_MS = 30000; // while no run is under way
const RESULTS = {
    passed: { label: 'Passed', colour: 'success' },
    slow: { label: 'Passed, slowly', colour: 'warning' },
    needs_gpu: { label: 'Needs a GPU', colour: 'warning' },
    failed: { label: 'Failed', colour: 'danger' }
};
const WORST_FIRST = ['failed', 'not_run', 'needs_gpu', 'passed'];
const isFinished = (run) => run.state in RESULTS;
const result = (run) => (run.ok && run.slow ? 'slow' : run.state);
const needsGpu = (notebook) => notebook.result === 'needs_gpu';
const rank = (notebook) => WORST_FIRST.indexOf(notebook.result);
const fileName = (path) => path.split('/').pop();
const duration = (seconds) => seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
/**
 * Show a tutorial's last validation run and its trend in `element`, and offer another.
 * Returns a function that fetches the history again if the subject has changed.
 */
export function watchValidation(element, subject) {
    const error = h('p', { class: 'small text-danger-emphasis ach-text mb-0' });
    const body = h('div');
    let runs = [];
    let seen = { key: '', at: 0 };
    // When the error that is shown came, and in what situation. It goes once either is long past.
    let failure = null;
    error.role = 'alert';
    showText(error, null);
    element.append(body, error);
    async function refresh() {
        const current = subject();
        const key = JSON.stringify(current);
        const quiet = runs.every(run => run.ended);
        if (!current ||
            (key === seen.key && quiet && Date.now() < seen.at + QUIET_MS)) {
            return;
        }
        const asked = (seen = { key, at: Date.now() });
        const answer = await call('GET', current.route).catch(() => null);
        if (!answer) {
            asked.at = 0;
            failure &&= { at: 0 }; // It is over when the hub answers again.
        }
        else if (asked === seen) {
            runs = answer.runs;
            if (failure?.situation !== situation() ||
                Date.now() > failure.at + QUIET_MS) {
                failure = null;
                showText(error, null);
            }
            element.hidden = false;
            render(body, [answer, key], () => summary(answer, current, actions));
        }
    }
    /** Make a key that changes when a run ends, or when other lessons are chosen. */
    const situation = () => JSON.stringify([subject(), runs.find(run => run.ended)?.id]);
    const actions = {
        runNow: () => attempt(() => call('POST', subject().route, subject().request?.())),
        cancel: run => attempt(() => call('DELETE', `validations/${run.id}`))
    };
    async function attempt(work) {
        showText(error, null);
        try {
            await work();
        }
        catch (thrown) {
            failure = { at: Date.now(), situation: situation() };
            showText(error, messageOf(thrown));
        }
        seen.at = 0;
        await refresh();
    }
    poll(refresh, POLL_MS);
    return refresh;
}
/** Build the box. Only a run on the subject's own commit and image gives the verdict. */
function summary({ runs, own_runs: ownRuns }, subject, actions) {
    const [ended, own] = [runs.filter(isFinished), ownRuns.filter(isFinished)];
    const decisive = own.find(run => isDecisive(run, subject.notebooks));
    const last = decisive ?? own[0];
    const underWay = runs.find(run => !run.ended);
    const { label, colour } = decisive
        ? RESULTS[result(decisive)]
        : { label: last ? 'Not run in full' : 'Not run', colour: 'secondary' };
    return [
        h('div', { class: 'd-flex flex-wrap gap-2 align-items-center' }, h('h2', { class: 'h6 mb-0' }, 'Validation'), h('span', { class: `badge text-bg-${colour}` }, label), h('span', { class: 'flex-grow-1' }), last && button('Details', () => details(last)), !underWay && button('Run now', actions.runNow), underWay?.may_cancel && button('Cancel', () => actions.cancel(underWay))),
        h('div', { class: 'd-flex gap-3 align-items-end justify-content-between mt-2' }, h('p', { class: 'small text-body-secondary mb-0' }, last
            ? describeRun(last)
            : ended.length
                ? `The runs so far were on another ${whatDiffers(ended[0], subject)}.`
                : 'Run the solutions as a learner would, before the class does.'), ended.length > 0 && trend(ended, own, subject)),
        underWay &&
            h('p', { class: 'small mt-1 mb-0', role: 'status' }, h('span', { class: 'spinner-border spinner-border-sm me-2' }), `${underWay.step} (${underWay.notebooks.length} of ${underWay.total} done)`)
    ];
}
/**
 * Tell whether a run settles how these notebooks go: it ran them all, or one of them failed.
 * A run of other lessons must not hide an earlier failure of these.
 */
function isDecisive(run, notebooks) {
    const outcomes = notebooks.map(path => run.notebooks.find(each => each.path === path));
    return outcomes.every(Boolean) || outcomes.some(each => each && !each.ok);
}
function button(label, onclick) {
    const style = 'btn btn-sm btn-outline-secondary';
    return h('button', { class: style, type: 'button', onclick }, label);
}
const whatDiffers = (run, { commit }) => run.commit === commit ? 'image' : 'commit';
function describeRun(run) {
    const passed = run.notebooks.filter(each => each.ok).length;
    const stopped = run.notebooks.filter(needsGpu).length;
    return [
        `${passed} of ${run.total} passed on ${run.gpus[0] ?? 'the CPU'}${run.partition ? ` in ${run.partition}` : ''}, ${formatTime(run.ended)}.`,
        stopped > 0 && `${stopped} stopped at the first call to a GPU.`
    ]
        .filter(Boolean)
        .join(' ');
}
/** Draw a bar for each run, whose height is its duration. Other commits and images are faint. */
function trend(ended, own, subject) {
    const longest = Math.max(...ended.map(run => run.seconds), 1);
    return h('div', { class: 'ach-trend', role: 'group', 'aria-label': 'Recent runs' }, [...ended].reverse().map(run => {
        const isOwn = own.some(each => each.id === run.id);
        const where = isOwn ? '' : `, on another ${whatDiffers(run, subject)}`;
        const label = `${formatTime(run.ended)}: ${RESULTS[result(run)].label}, ${duration(run.seconds)}${where}`;
        return h('button', {
            type: 'button',
            title: label,
            'aria-label': label,
            'data-result': result(run),
            'data-other': !isOwn,
            style: `height: ${Math.max(run.ok ? 0 : 30, (100 * run.seconds) / longest)}%`,
            onclick: () => details(run)
        });
    }));
}
function details(run) {
    const about = [
        formatTime(run.ended),
        run.commit.slice(0, 7),
        run.image,
        run.gpus.join(' and ') || 'no GPU',
        run.driver && `driver ${run.driver}`,
        `asked by ${run.asker}`
    ];
    const read = Object.entries({ ...run.parameters, ...run.metrics });
    const worstFirst = [...run.notebooks].sort((a, b) => rank(a) - rank(b) || Number(b.slow) - Number(a.slow));
    openDialog({
        title: `Validation run ${run.id}: ${RESULTS[result(run)].label}`,
        body: [
            h('p', { class: 'small text-body-secondary' }, about.filter(Boolean).join(' · ')),
            run.failure &&
                h('p', { class: 'alert alert-danger ach-text' }, run.failure),
            read.length > 0 &&
                h('p', {}, read.map(each => each.join(' = ')).join(', ')),
            ...run.notes.map(note => h('p', { class: 'alert alert-warning' }, note)),
            h('ul', { class: 'list-group list-group-flush' }, worstFirst.map(notebookItem)),
            run.left_out.length > 0 &&
                h('p', { class: 'small text-body-secondary ach-text mt-2 mb-0' }, `No lesson runs these solutions: ${run.left_out.map(fileName).join(', ')}.`)
        ]
    });
}
function notebookItem(each) {
    const usually = each.slow && each.usual_seconds !== null
        ? `, usually ${duration(each.usual_seconds)}`
        : '';
    const [mark, colour] = each.ok
        ? ['✓', each.slow ? 'warning' : 'success']
        : needsGpu(each)
            ? ['–', 'warning']
            : ['✗', 'danger'];
    const [headline, ...printed] = (each.error ?? '').split('\n');
    const where = each.cell ? `Cell ${each.cell}` : '';
    const block = (text) => text && h('pre', { class: 'ach-output mb-1', tabindex: 0 }, text);
    return h('li', { class: 'list-group-item px-0' }, h('div', { class: 'd-flex gap-2' }, h('span', { class: `text-${colour}-emphasis` }, mark), h('span', { class: 'flex-grow-1', title: each.path }, fileName(each.path)), h('span', { class: 'text-nowrap' }, duration(each.seconds) + usually)), !each.ok && [
        h('p', { class: `text-${colour}-emphasis ach-text my-1` }, needsGpu(each)
            ? `${where} needs a GPU, and this run had none.`
            : [where, headline].filter(Boolean).join(': ')),
        !needsGpu(each) && block(each.source),
        !needsGpu(each) && block(printed.join('\n')),
        each.output &&
            h('details', { ontoggle: showEnd }, h('summary', {}, 'Output'), block(each.output))
    ]);
}
/** Scroll to the end of the output, where the error that stopped the run is. */
function showEnd({ target }) {
    const output = target.lastElementChild;
    output.scrollTop = output.scrollHeight;
    output.scrollIntoView({ block: 'nearest' });
}
