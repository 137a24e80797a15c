// GPU-hours by week, class and learner, with each one's budget.
import { call, service } from './api.js';
import { budgetOf, describeBudget, editBudget, formatHours } from './budget-dialog.js';
import { bar } from './charts.js';
import { count, find, h, render, showText } from './dom.js';
// They differ in lightness too, and stand out on a light page and on a dark one.
const COLOURS = [
    '#2c7bb6',
    '#d9730d',
    '#1b9e77',
    '#b05fc4',
    '#c9a400',
    '#d6456b'
];
const OTHER_COLOUR = '#868e96';
const STACK_REM = 10;
const MOST_ROWS = 200;
const weeksField = find('#ach-weeks');
const classField = find('#ach-class');
const searchField = find('#ach-search');
/** A name such as "(self-study)" is no class or learner, and has no budget. */
const isLabel = (name) => ['(self-study)', '(validation)', '(erased classes)'].includes(name);
const formatWeek = (monday) => new Date(`${monday}T12:00`).toLocaleDateString([], {
    day: 'numeric',
    month: 'short'
});
/** Add up the hours of each class or learner, largest first. */
function totals(rows, kind) {
    const sums = new Map();
    for (const row of rows) {
        sums.set(row[kind], (sums.get(row[kind]) ?? 0) + row.gpu_hours);
    }
    return new Map([...sums].sort((a, b) => b[1] - a[1]));
}
const sum = (rows) => rows.reduce((n, x) => n + x.gpu_hours, 0);
export class GpuHoursSection {
    /** `refresh` must call `load`. */
    constructor(refresh) {
        this.refresh = refresh;
        this.report = null;
        this.classes = []; // by their hours, which gives them their colours
        this.week = null; // the one that the tables are narrowed to
        weeksField.onchange = () => {
            this.week = null;
            void refresh();
        };
        classField.onchange = searchField.oninput = () => this.draw();
        find('#ach-new-budget').onclick = () => editBudget(null, refresh);
    }
    get hasRows() {
        return Boolean(this.report?.rows.length);
    }
    get thisWeek() {
        const { report } = this;
        const week = report?.weeks[report.weeks.length - 1];
        return report && sum(report.rows.filter(row => row.week === week));
    }
    async load() {
        const query = `?weeks=${weeksField.value}`;
        const [report, budgets] = await Promise.all([
            call('GET', `operator/gpu-hours${query}`),
            call('GET', 'operator/budgets')
        ]);
        if (report.weeks.length !== Number(weeksField.value)) {
            return; // Another period has been chosen since.
        }
        [this.report, this.budgets] = [report, budgets];
        this.classes = [...totals(report.rows, 'class').keys()];
        for (const link of document.querySelectorAll('[data-file]')) {
            link.href = `${service.href}api/operator/${link.dataset.file}${query}`;
        }
        const chosen = classField.value;
        const names = [...this.classes].sort();
        render(classField, names, () => [
            h('option', { value: '' }, 'All classes'),
            names.map(name => h('option', { selected: name === chosen }, name))
        ]);
        showText(find('#ach-rules'), describeRules(report, budgets));
        this.draw();
    }
    draw() {
        const { report, week } = this;
        if (!report) {
            return;
        }
        const only = classField.value;
        const rows = report.rows.filter(row => !only || row.class === only);
        this.drawWeeks(report.weeks, rows);
        const period = week
            ? `in the week of ${formatWeek(week)}`
            : `in ${count(report.weeks.length, 'week')}`;
        const inPeriod = rows.filter(row => !week || row.week === week);
        for (const kind of ['class', 'learner']) {
            showText(find(`#ach-${kind}-title`), `By ${kind}, ${period}`);
            this.drawTable(kind, inPeriod);
        }
    }
    colourOf(className) {
        return COLOURS[this.classes.indexOf(className)] ?? OTHER_COLOUR;
    }
    drawWeeks(weeks, rows) {
        const byWeek = weeks.map(week => rows.filter(row => row.week === week));
        const tallest = Math.max(1, ...byWeek.map(sum));
        const column = (week, own) => {
            const byClass = totals(own, 'class');
            const parts = this.classes.flatMap(name => {
                const hours = byClass.get(name);
                if (!hours) {
                    return [];
                }
                const part = h('span', { title: `${name}: ${formatHours(hours)}` });
                part.style.height = `${(STACK_REM * hours) / tallest}rem`;
                part.style.background = this.colourOf(name);
                return part;
            });
            return h('button', {
                'aria-pressed': `${week === this.week}`,
                'aria-label': `${formatHours(sum(own))} GPU-hours in the week of ${formatWeek(week)}`,
                onclick: () => {
                    this.week = week === this.week ? null : week;
                    this.draw();
                }
            }, h('strong', { class: 'w-100' }, formatHours(sum(own))), h('span', { class: 'ach-stack' }, parts), h('span', { class: 'w-100' }, formatWeek(week)));
        };
        const chart = find('#ach-by-week');
        render(chart, [weeks, rows, this.week], () => [
            h('div', {}, weeks.map((week, n) => column(week, byWeek[n])))
        ]);
    }
    drawTable(kind, rows) {
        const hours = totals(rows, kind);
        for (const budget of classField.value ? [] : this.budgets.budgets) {
            if (budget.kind === kind && !hours.has(budget.name)) {
                hours.set(budget.name, 0);
            }
        }
        const search = kind === 'learner' ? searchField.value.toLowerCase() : '';
        const found = [...hours].filter(([x]) => x.toLowerCase().includes(search));
        const [largest = 0] = hours.values();
        const note = (text) => h('tr', {}, h('td', { colspan: 5, class: 'text-body-secondary' }, text));
        render(find(`#ach-by-${kind}`), [found, this.budgets], () => [
            found.slice(0, MOST_ROWS).map(each => this.row(kind, ...each, largest)),
            found.length === 0 && note('None.'),
            found.length > MOST_ROWS &&
                note(`The CSV file has ${found.length - MOST_ROWS} more.`)
        ]);
    }
    row(kind, name, hours, largest) {
        const colour = kind === 'class' ? this.colourOf(name) : OTHER_COLOUR;
        const budget = isLabel(name) ? null : budgetOf(this.budgets, kind, name);
        const isSpent = budget?.hours != null && budget.used >= budget.hours;
        return h('tr', {}, h('th', { scope: 'row' }, h('span', { class: 'ach-clipped', title: name }, name)), h('td', { class: 'text-end' }, formatHours(hours)), h('td', { class: 'w-50' }, bar(largest, { size: hours, colour })), h('td', { class: budget?.own ? '' : 'text-body-secondary' }, budget && describeBudget(budget), isSpent && h('span', { class: 'badge text-bg-danger ms-2' }, 'Spent')), h('td', { class: 'text-end' }, budget &&
            h('button', {
                class: 'btn btn-sm btn-outline-secondary py-0',
                'aria-label': `Change the budget of ${name}`,
                onclick: () => editBudget(budget, this.refresh)
            }, 'Change…')));
    }
}
function describeRules({ time_zone }, budgets) {
    const weekly = (kind) => {
        const hours = budgets[`per_${kind}`];
        return hours !== null && `By default, a ${kind} has ${hours} a week.`;
    };
    return [
        'A GPU-hour is one whole GPU leased for an hour, busy or not. A learner who shares a GPU counts for their part of it.',
        `Weeks begin on Monday, ${time_zone} time.`,
        weekly('class'),
        weekly('learner'),
        budgets.longest_session &&
            `A session lasts ${count(budgets.longest_session, 'hour')} at most.`
    ]
        .filter(Boolean)
        .join(' ');
}
