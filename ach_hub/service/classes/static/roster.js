import { call } from './api.js';
import { count, h } from './dom.js';

const MAX_BYTES = 2 ** 20;
const TYPING_MS = 300;
const CHOICES = ['roster_sheet', 'roster_heading_line', 'roster_column'];

/** Pasted names or a file, with a preview of who would be enrolled and the means to correct it. */
export class RosterField {
  constructor(form, previewRoute) {
    this.controls = form.elements;
    this.route = previewRoute;
    this.box = form.querySelector('.ach-roster-preview');
    this.result = this.box.querySelector('[role=status]');
    this.chosen = {};
    const startOver = () => {
      this.chosen = {};
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.preview(), TYPING_MS);
    };
    this.controls.roster.addEventListener('input', ({ target }) => {
      if (target.value.trim()) {
        this.controls.roster_file.value = ''; // A browser has no button for that.
      }
      startOver();
    });
    this.controls.roster_file.addEventListener('change', startOver);
    for (const name of CHOICES) {
      this.controls[name].onchange = ({ target }) => {
        const kept = name === 'roster_sheet' ? {} : this.chosen;
        this.chosen = { ...kept, [name]: target.value };
        this.preview();
      };
    }
  }

  /** The settings for the API. It throws if the preview has a question or a refusal. */
  async value() {
    const { body, problem } = await this.preview();
    if (problem) {
      throw new Error('Settle the roster first: see its preview above.');
    }
    return body;
  }

  async preview() {
    clearTimeout(this.timer);
    const turn = (this.turn = {});
    let body, found;
    try {
      body = await this.source();
      if (body) {
        body = { ...body, ...this.chosen };
        found = await call('POST', this.route, body);
      }
    } catch (error) {
      found = { problem: error.message, sheets: [], lines: [], columns: [] };
    }
    if (turn === this.turn) {
      this.box.hidden = !found;
      if (found) {
        this.offer(found);
        this.result.replaceChildren(...outcome(found));
      }
    }
    return { body: body ?? {}, problem: found?.problem };
  }

  /** Null if there is none. A file goes as its bytes, which the hub decodes. */
  async source() {
    const [file] = this.controls.roster_file.files;
    const text = this.controls.roster.value;
    const pasted = text.trim() ? { roster: text } : null;
    if (!file) {
      return pasted;
    }
    const bytes = new Uint8Array(
      await file.slice(0, MAX_BYTES + 1).arrayBuffer()
    );
    const binary = Array.from(bytes, byte => String.fromCharCode(byte));
    return { ...pasted, roster_file: btoa(binary.join('')) };
  }

  offer({ sheets, lines, columns, heading_line, column, asks_for }) {
    const fill = (name, options, value) => {
      const select = this.controls[name];
      const isOpen = name === asks_for || (value ?? null) === null;
      select.parentElement.hidden = options.length < 2 && name !== asks_for;
      select.classList.toggle('border-warning', name === asks_for);
      select.replaceChildren(
        h('option', { value: '', disabled: true, hidden: true }, 'Choose…'),
        ...options.map(([value, text]) => h('option', { value }, text))
      );
      select.value = isOpen ? '' : value;
    };
    fill(
      'roster_sheet',
      sheets.map(name => [name, name]),
      this.chosen.roster_sheet
    );
    fill(
      'roster_heading_line',
      [
        [0, 'None'],
        ...lines.map(({ line, text }) => [line, `Line ${line}: ${text}`])
      ],
      heading_line
    );
    fill(
      'roster_column',
      columns.map(({ number, text }) => [number, `${number}: ${text}`]),
      column
    );
  }
}

function outcome({ problem, asks_for, names, left_out }) {
  if (problem) {
    const style = asks_for ? 'alert-warning' : 'alert-danger';
    return [h('p', { class: `alert ${style} mb-0 py-2` }, problem)];
  }
  const list = (title, style, items) => [
    h('p', { class: 'fw-semibold mt-2 mb-1' }, title),
    h('ul', { class: `mb-0 ${style}`, 'aria-label': title, tabindex: 0 }, items)
  ];
  const chip = 'px-2 rounded border bg-body-tertiary font-monospace small';
  const enrolled = list(
    `${count(names.length, 'learner')} will be enrolled`,
    'list-unstyled d-flex flex-wrap gap-1',
    names.map(name => h('li', { class: chip }, name))
  );
  const left = list(
    `${left_out.length} left out`,
    'ps-3 small',
    left_out.map(sentence => h('li', {}, sentence))
  );
  return left_out.length ? [...enrolled, ...left] : enrolled;
}
