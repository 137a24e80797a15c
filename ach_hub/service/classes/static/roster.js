// The roster's fields, on the page for a new class and in the board's Roster dialog.
import { call, messageOf } from './api.js';
import { checkbox, controlsOf, count, find, h } from './dom.js';
const MAX_BYTES = 2 ** 20;
const TYPING_MS = 300;
const CHOICES = [
    'roster_sheet',
    'roster_heading_line',
    'roster_column'
];
const EMPTY = {
    names: [],
    added: [],
    dropped: [],
    changed: [],
    particulars: {},
    left_out: [],
    problem: null,
    asks_for: null,
    sheets: [],
    lines: [],
    heading_line: null,
    columns: [],
    column: null
};
/** Pasted names or a file, with a preview of who would be enrolled and the means to correct it. */
export class RosterField {
    constructor(form, previewRoute) {
        this.previewRoute = previewRoute;
        /** Those of the class whom the list in the preview lacks. */
        this.dropped = [];
        this.chosen = {};
        this.previewsAsked = 0;
        this.controls = controlsOf(form);
        this.box = find('.ach-roster-preview', form);
        this.result = find('[role=status]', this.box);
        const startOver = () => {
            this.chosen = {};
            clearTimeout(this.timer);
            this.timer = setTimeout(() => void this.preview(), TYPING_MS);
        };
        this.controls.roster.addEventListener('input', () => {
            if (this.controls.roster.value.trim()) {
                this.controls.roster_file.value = ''; // A browser has no button for that.
            }
            startOver();
        });
        this.controls.roster_file.addEventListener('change', startOver);
        for (const name of CHOICES) {
            this.controls[name].onchange = () => {
                const kept = name === 'roster_sheet' ? {} : this.chosen;
                this.chosen = { ...kept, [name]: this.controls[name].value };
                void this.preview();
            };
        }
    }
    /** Return the roster as settings for the API. It throws if the preview shows a problem. */
    async value() {
        const { body, problem } = await this.preview();
        if (problem) {
            throw new Error('Settle the roster first: see its preview above.');
        }
        return body;
    }
    async preview() {
        clearTimeout(this.timer);
        const number = ++this.previewsAsked;
        let body = null;
        let found;
        try {
            body = await this.read();
            if (body) {
                body = { ...body, ...this.chosen };
                found = await call('POST', this.previewRoute, body);
            }
        }
        catch (error) {
            found = { ...EMPTY, problem: messageOf(error) };
        }
        if (number === this.previewsAsked) {
            this.box.hidden = !found;
            if (found) {
                this.dropped = found.dropped;
                this.offerChoices(found);
                this.result.replaceChildren(...outcome(found));
            }
        }
        return { body: body ?? {}, problem: found?.problem };
    }
    /** Read the names or the file, if there are any. A file goes as bytes, which the hub decodes. */
    async read() {
        const file = this.controls.roster_file.files?.[0];
        const text = this.controls.roster.value;
        const pasted = text.trim() ? { roster: text } : null;
        if (!file) {
            return pasted;
        }
        const bytes = new Uint8Array(await file.slice(0, MAX_BYTES + 1).arrayBuffer());
        const binary = Array.from(bytes, byte => String.fromCharCode(byte));
        return { ...pasted, roster_file: btoa(binary.join('')) };
    }
    offerChoices({ sheets, lines, columns, heading_line, column, asks_for }) {
        const fill = (name, options, value) => {
            const select = this.controls[name];
            select.parentElement.hidden = options.length < 2 && name !== asks_for;
            select.classList.toggle('border-warning', name === asks_for);
            select.replaceChildren(h('option', { value: '', disabled: true, hidden: true }, 'Choose…'), ...options.map(([value, text]) => h('option', { value }, text)));
            select.value = name === asks_for ? '' : `${value ?? ''}`;
        };
        fill('roster_sheet', sheets.map(name => [name, name]), this.chosen.roster_sheet);
        fill('roster_heading_line', [
            [0, 'None'],
            ...lines.map(({ line, text }) => [line, `Line ${line}: ${text}`])
        ], heading_line);
        fill('roster_column', columns.map(({ number, text }) => [number, `${number}: ${text}`]), column);
    }
}
function outcome({ problem, asks_for, names, added, dropped, changed, particulars, left_out }) {
    if (problem) {
        const style = asks_for ? 'alert-warning' : 'alert-danger';
        return [h('p', { class: `alert ${style} mb-0 py-2` }, problem)];
    }
    const list = (title, style, items) => [
        h('p', { class: 'fw-semibold mt-2 mb-1' }, title),
        h('ul', { class: `mb-0 ${style}`, 'aria-label': title, tabindex: 0 }, items)
    ];
    const chip = 'px-2 rounded border bg-body-tertiary font-monospace small';
    const chips = (title, users) => list(title, 'list-unstyled d-flex flex-wrap gap-1', users.map(name => {
        const about = Object.values(particulars[name] ?? {}).filter(Boolean);
        return h('li', { class: chip }, name, about.length > 0 && ` (${about.join(', ')})`);
    }));
    const staying = names.length - added.length;
    const enrolled = [
        ...chips(`${count(added.length, 'learner')} will be enrolled`, added),
        ...(staying
            ? [
                h('p', { class: 'small mt-2 mb-0' }, `${staying} in the class already.`)
            ]
            : []),
        ...(changed.length
            ? chips(`${changed.length} with a new name or section`, changed)
            : []),
        ...(dropped.length
            ? [
                ...chips(`${count(dropped.length, 'learner')} not on this list`, dropped),
                h('div', { class: 'mt-2' }, checkbox('Remove them from the class. Their work stays.', {
                    name: 'drop'
                }))
            ]
            : [])
    ];
    const left = list(`${left_out.length} left out`, 'ps-3 small', left_out.map(sentence => h('li', {}, sentence)));
    return left_out.length ? [...enrolled, ...left] : enrolled;
}
