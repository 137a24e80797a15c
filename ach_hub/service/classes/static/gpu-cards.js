// One panel for each GPU: its state, memory and load, who is on it, and Drain or Restore.
import { call } from './api.js';
import { bar, historyChart } from './charts.js';
import { openDialog } from './dialog.js';
import { count, field, formatTime, gib, h, render } from './dom.js';
const STATES = {
    ready: { label: 'In service', style: 'ach-in' },
    lent: { label: 'Lent', style: 'text-bg-info' },
    drained: { label: 'Drained', style: 'text-bg-warning' },
    faulty: { label: 'Faulty', style: 'text-bg-danger' },
    lost: { label: 'Lost', style: 'text-bg-danger' },
    excluded: { label: 'Excluded', style: 'text-bg-secondary' },
    taken: { label: 'Taken', style: 'text-bg-secondary' }
};
const COMMAND_LENGTH = 60;
const EXPLANATIONS = {
    lost: 'The driver no longer lists it. Check nvidia-smi.',
    excluded: 'It is named in c.GpuPool.exclude.'
};
/** Cut a UUID to the start that `ach-hub gpus drain` accepts too. */
export const shortName = (uuid) => uuid.replace(/^(\w+-[0-9a-f]{8})-.*/, '$1');
const canRestore = ({ state }) => ['drained', 'faulty'].includes(state);
export class GpuCard {
    /** `changed` is called after the GPU has been drained or restored. */
    constructor(changed) {
        this.changed = changed;
        this.heading = h('div', { class: 'flex-grow-1 overflow-hidden' });
        this.button = h('button', { class: 'btn btn-sm btn-outline-secondary' });
        this.figures = h('div');
        this.chart = h('div');
        this.users = h('div');
        this.element = h('section', {}, h('div', { class: 'd-flex gap-2 align-items-start mb-1' }, this.heading, this.button), this.figures, this.chart, this.users);
    }
    draw(card, samples) {
        const { uuid, name, holders, others, state } = card;
        const act = canRestore(card) ? 'Restore' : 'Drain';
        this.element.dataset.gpu = uuid;
        this.button.hidden = ['lost', 'excluded'].includes(state);
        this.button.ariaLabel = `${act} ${shortName(uuid)}`;
        this.button.onclick = () => (canRestore(card) ? restore : drain)(card, this.changed);
        render(this.button, act, () => [`${act}…`]);
        render(this.heading, [name, card.card], () => [
            h('h3', { class: 'h6 mb-0', title: uuid }, shortName(uuid)),
            h('div', { class: 'text-body-secondary' }, name.replace(/^NVIDIA /, ''), card.card && ` on ${shortName(card.card)}`)
        ]);
        render(this.figures, card, () => figures(card));
        render(this.chart, [samples?.to, samples?.step], () => samples
            ? historyChart(samples.gpus[uuid] ?? [], samples, card.memory)
            : []);
        render(this.users, [holders, others], () => [usersTable(card)]);
    }
}
function figures(card) {
    const { memory, memory_used: used, load, state, holders } = card;
    const { label, style } = STATES[state];
    const foreign = Math.min(card.foreign_memory, used ?? 0);
    const line = (...parts) => h('div', { class: 'd-flex justify-content-between gap-2' }, ...parts);
    const note = describeLoan(card) ?? EXPLANATIONS[state] ?? card.detail;
    return [
        line(h('span', {}, h('span', { class: `badge ${style}` }, label)), state === 'ready'
            ? `${card.free} of ${count(card.slots, 'slot')} free`
            : count(holders.length, 'learner')),
        note && h('p', { class: 'my-1' }, note),
        (used !== null || load !== null) &&
            line(h('span', {}, used !== null && `${gib(used)} of ${gib(memory ?? 0)} GiB`), load !== null && `${load}% load`),
        used !== null &&
            bar(memory ?? 0, { size: foreign, series: 'foreign' }, { size: used - foreign, series: 'ours' })
    ];
}
function describeLoan({ loan, state }) {
    if (!loan || state !== 'lent') {
        return null;
    }
    return loan.state === 'lent'
        ? 'Batch jobs have it until learners need it.'
        : `It has been asked back from batch jobs${loan.due ? `, by ${formatTime(loan.due)}` : ''}.`;
}
function usersTable({ holders, others }) {
    if (!holders.length && !others.length) {
        return null;
    }
    const isMeasured = holders.some(each => each.memory !== null);
    const sizes = isMeasured || others.length ? 'GiB used' : 'Share, GiB';
    const byName = [...holders].sort((a, b) => a.learner.localeCompare(b.learner));
    return h('table', {}, h('thead', {}, h('tr', {}, ['Who', 'Class', sizes].map(text => h('th', { scope: 'col' }, text)))), h('tbody', {}, others.map(otherRow), byName.map(holderRow)));
}
function holderRow(holder) {
    const { learner, memory, share, since, tutorial } = holder;
    const about = [learner, tutorial, since && `since ${formatTime(since)}`];
    const isOver = memory !== null && share !== null && memory > share;
    const group = holder.class ?? (tutorial ? 'self-study' : '');
    return h('tr', {}, h('th', { scope: 'row', title: about.filter(Boolean).join(', ') }, learner), h('td', { class: 'text-body-secondary', title: group }, group), h('td', isOver
        ? { class: 'text-danger-emphasis fw-bold', title: 'Over their share' }
        : {}, [memory, share].flatMap(x => (x === null ? [] : gib(x))).join(' of ')));
}
function otherRow({ pid, memory, command, foreign }) {
    const what = pid === null ? 'unlisted programs' : `${pid} ${command}`;
    return h('tr', {}, h('th', { scope: 'row', colspan: 2, class: 'text-wrap', title: what }, foreign && h('span', { class: 'ach-swatch', 'data-series': 'foreign' }), h('strong', {}, foreign ? ' Not ours: ' : 'Owner unknown: '), what.length > COMMAND_LENGTH ? `${what.slice(0, COMMAND_LENGTH)}…` : what), h('td', {}, memory !== null && gib(memory)));
}
async function change(uuid, act, body) {
    const path = `operator/gpus/${encodeURIComponent(uuid)}/${act}`;
    return call('POST', path, body);
}
function drain({ uuid, holders }, changed) {
    const staying = holders.length
        ? ` Nobody is stopped: ${count(holders.length, 'learner')} can go on using it.`
        : '';
    openDialog({
        title: `Drain ${shortName(uuid)}`,
        body: [
            h('p', {}, `It will take no new learners until you restore it.${staying}`),
            field('Reason, for other operators', { name: 'reason', maxlength: 200 })
        ],
        confirm: 'Drain',
        async submit({ reason }) {
            await change(uuid, 'drain', { reason: reason.value });
            changed();
        }
    });
}
function restore(card, changed) {
    const { uuid, state, detail } = card;
    const was = `It is ${state}${detail && ` (${detail})`}.`;
    openDialog({
        title: `Restore ${shortName(uuid)}`,
        body: h('p', {}, `${was} Once it is restored, it takes learners again.`),
        confirm: 'Restore',
        async submit() {
            const { state } = await change(uuid, 'restore');
            if (card.card && ['drained', 'faulty'].includes(state)) {
                offerWholeCard(card.card, state, changed);
            }
            changed();
        }
    });
}
/** A MIG instance stays out of service for as long as the card that it is part of does. */
function offerWholeCard(uuid, state, changed) {
    openDialog({
        title: `Restore ${shortName(uuid)}`,
        body: h('p', {}, `The whole card is ${state}. Restore all its instances?`),
        confirm: 'Restore them all',
        async submit() {
            await change(uuid, 'restore');
            changed();
        }
    });
}
