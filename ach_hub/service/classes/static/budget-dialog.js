// Shows a budget of GPU-hours in words, and lets an admin change it.
import { call } from './api.js';
import { openDialog, sideButton } from './dialog.js';
import { field, h } from './dom.js';
export const formatHours = (hours) => hours.toLocaleString([], { maximumFractionDigits: hours < 1 ? 2 : 1 });
export function describeBudget({ hours, used, period }) {
    return hours === null
        ? 'No limit'
        : `${formatHours(used)} of ${formatHours(hours)} ${period === 'week' ? 'this week' : 'in all'}`;
}
/** The budget that applies to a class or learner: the one that is listed, or the default. */
export function budgetOf(all, kind, name) {
    const listed = all.budgets.find(x => x.kind === kind && x.name === name);
    const hours = all[`per_${kind}`];
    return listed ?? { kind, name, own: false, hours, period: 'week', used: 0 };
}
function choice(label, name, options) {
    return h('label', { class: 'form-label d-block mb-3' }, label, h('select', { class: 'form-select mt-1', name }, Object.entries(options).map(([value, text]) => h('option', { value }, text))));
}
/** Edit a budget. Without one, the dialog also asks whose it is. */
export function editBudget(budget, changed) {
    const path = (kind, name) => `operator/budgets/${kind}/${encodeURIComponent(name)}`;
    const remove = () => attempt(async () => {
        await call('DELETE', path(budget.kind, budget.name));
        close();
        await changed();
    });
    const { controls, attempt, close } = openDialog({
        title: budget ? `The budget of ${budget.name}` : 'Set a budget',
        body: [
            !budget &&
                choice('For', 'kind', { class: 'A class', learner: 'A learner' }),
            !budget && field('Name', { name: 'owner', required: true }),
            field('GPU-hours, or nothing for no limit', {
                name: 'hours',
                type: 'number',
                min: 0,
                step: 'any',
                value: budget?.hours
            }),
            choice('Counted', 'period', {
                week: 'Each week, from Monday',
                total: 'In all, with the hours used so far'
            }),
            h('p', { class: 'small text-body-secondary' }, 'When it is spent, learners are warned, and then their servers with a GPU are stopped. ' +
                'Their work is kept, and they can start without a GPU.'),
            budget?.own && sideButton('Use the default', remove)
        ],
        confirm: 'Save',
        async submit({ kind, owner, hours, period }) {
            await call('PUT', path(budget?.kind ?? kind.value, budget?.name ?? owner.value.trim()), {
                hours: hours.value ? Number(hours.value) : null,
                period: period.value
            });
            void changed();
        }
    });
    controls.period.value = budget?.period ?? 'week';
}
