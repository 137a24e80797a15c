// The tab on which staff see every learner's marks, return them and export them.
import { messageOf, service } from './api.js';
import type { Board } from './board.js';
import { openDialog } from './dialog.js';
import { count, find, h, render, showText } from './dom.js';
import { inSection, isShown, STATES } from './mark-states.js';
import type {
  Gradebook,
  MarkedLearner,
  MarkedLesson,
  MarkSummary
} from './mark-types.js';

const FRESH_MS = 5000;
const MAX_ROWS = 200;
const SHOWS = [
  ['', 'All'],
  ...Object.entries(STATES).map(([state, [label]]) => [state, label]),
  ['late', 'Late']
];

export function marksTab(board: Board): () => void {
  const root = find('[data-tab=marks]');
  const filters = h('div', {
    class: 'd-flex flex-wrap gap-1 me-auto',
    role: 'group',
    'aria-label': 'Show'
  });
  const search = h('input', {
    type: 'search',
    class: 'form-control form-control-sm ach-search',
    placeholder: 'Find a learner',
    'aria-label': 'Find a learner',
    oninput: draw
  });
  const sections = find<HTMLSelectElement>('#ach-section');
  const table = h('table', { class: 'table table-sm align-middle mb-0' });
  const note = h('p', { class: 'text-body-secondary ach-text mt-2' });
  const exporter = button('Export…', () => book && exportDialog(board, book));
  const parts = [
    h('div', { class: 'ach-toolbar' }, filters, search, exporter),
    h('div', { class: 'ach-scroll border rounded', tabindex: 0 }, table)
  ];
  let book: Gradebook | undefined;
  let show = '';
  let dueAt = 0;
  let outage = '';
  parts.forEach(each => (each.hidden = true));
  root.append(...parts, note);

  async function load(): Promise<void> {
    const began = Date.now();
    dueAt = Infinity;
    try {
      book = await board.call<Gradebook>('GET', '/marks');
      outage = '';
    } catch (error) {
      outage = `The marks are not live. ${messageOf(error)}`;
    }
    draw();
    // A large class's marks take the hub some time, so they are asked for less often.
    dueAt = Date.now() + Math.max(FRESH_MS, 10 * (Date.now() - began));
  }

  function draw(): void {
    if (!book) {
      showText(note, outage);
      return;
    }
    const { lessons, learners } = book;
    const here = learners.filter(each => inSection(each, sections.value));
    const wanted = search.value.trim().toLowerCase();
    const found = here.filter(
      each =>
        each.marks.some(mark => isShown(mark, show)) &&
        `${each.name} ${each.full_name}`.toLowerCase().includes(wanted)
    );
    const rows = found.slice(0, MAX_ROWS);
    drawFilters(here.flatMap(each => each.marks).filter(Boolean));
    render(table, [lessons, rows, show, sections.value], () => [
      h('thead', {}, h('tr', {}, h('th', {}, 'Learner'), lessons.map(heading))),
      h('tbody', {}, rows.map(row))
    ]);
    parts.forEach(each => (each.hidden = !lessons.length));
    const waits = here.flatMap(({ marks }) =>
      marks.flatMap(each => (each?.state === 'waiting' ? each.detail : []))
    );
    const notes = [
      outage,
      !lessons.length &&
        'Nothing has been handed in yet. Give a lesson a deadline, and its marks will be here.',
      found.length > rows.length &&
        `These are the first ${MAX_ROWS} of ${found.length}. Choose a section, or search.`,
      ...[...new Set(waits)].slice(0, 5).map(why => {
        const alike = waits.filter(each => each === why).length;
        return `${count(alike, 'hand-in')}: ${why}`;
      })
    ];
    showText(note, notes.filter(Boolean).join('\n'));
  }

  function drawFilters(marks: (MarkSummary | null)[]): void {
    const counts = SHOWS.map(
      ([each]) => marks.filter(mark => isShown(mark, each)).length
    );
    render(filters, [counts, show], () =>
      SHOWS.map(
        ([each, label], n) =>
          (counts[n] > 0 || each === show) &&
          h(
            'button',
            {
              class: `btn btn-sm rounded-pill btn-${each === show ? '' : 'outline-'}secondary`,
              'aria-pressed': `${each === show}`,
              onclick() {
                show = each;
                draw();
              }
            },
            `${label} `,
            h('strong', {}, counts[n])
          )
      )
    );
  }

  function heading(lesson: MarkedLesson): HTMLElement {
    const act = (label: string, route: string, about: string) =>
      button(`${label}…`, () => {
        const section = sections.value;
        const chosen = book!.learners.filter(each => inSection(each, section));
        openDialog({
          title: `${label}: ${lesson.title}, for ${section || 'everyone'}`,
          body: h('p', {}, about),
          confirm: label,
          async submit() {
            await board.call('POST', `/marks/${route}`, {
              lesson: lesson.key,
              learners: section ? chosen.map(each => each.name) : null
            });
            await load();
          }
        });
      });
    return h(
      'th',
      { scope: 'col' },
      lesson.title,
      lesson.max_points &&
        h('span', { class: 'fw-normal' }, ` (of ${lesson.max_points})`),
      h(
        'div',
        { class: 'd-flex gap-1 mt-1' },
        act(
          'Return',
          'return',
          'Learners will see their points and your comments in Lab. Marks that are not ready are left, and named.'
        ),
        act(
          'Mark again',
          'again',
          'The hub marks every version against the lesson as it is published now. Points and comments that staff have set stay.'
        )
      )
    );
  }

  function row({ name, full_name, marks }: MarkedLearner): HTMLElement {
    return h(
      'tr',
      { 'data-name': name },
      h(
        'th',
        { scope: 'row', class: 'fw-normal' },
        full_name || name,
        full_name && h('span', { class: 'text-body-secondary ms-2' }, name)
      ),
      marks.map(mark => h('td', { class: 'text-nowrap' }, mark && link(mark)))
    );
  }

  function link({ id, state, points, late, detail }: MarkSummary): HTMLElement {
    const query = new URLSearchParams({ section: sections.value, show });
    const [label, style] = STATES[state];
    const badge = (text: string, colour: string) =>
      h(
        'span',
        { class: `badge me-1 bg-${colour}-subtle text-${colour}-emphasis` },
        text
      );
    return h(
      'a',
      {
        class: 'd-block text-body text-decoration-none',
        href: `${service}classes/${board.name}/marking?${query}#${id}`,
        title: detail
      },
      points !== null && h('strong', { class: 'me-2' }, points),
      badge(label, style),
      late && badge('Late', 'danger')
    );
  }

  return () => {
    if (Date.now() >= dueAt) {
      void load();
    }
    draw(); // The section may have changed.
  };
}

const button = (label: string, onclick: () => unknown) =>
  h(
    'button',
    { class: 'btn btn-sm btn-outline-secondary text-nowrap', onclick },
    label
  );

function exportDialog(board: Board, book: Gradebook): void {
  const leftOut = Object.entries(book.left_out);
  const which = h(
    'select',
    { class: 'form-select mb-3', 'aria-label': 'Lessons', onchange: point },
    new Option('All lessons', ''),
    book.lessons.map(each => new Option(each.title, each.key))
  );
  const links = ['Canvas', 'Moodle'].map(lms =>
    h('a', { class: 'btn btn-primary me-2', 'data-for': lms }, `For ${lms}`)
  );
  function point(): void {
    for (const link of links) {
      const query = new URLSearchParams({
        for: link.dataset.for!,
        ...(which.value && { lesson: which.value })
      });
      link.href = `${service}api/classes/${board.name}/marks.csv?${query}`;
    }
  }
  point();
  openDialog({
    title: 'Export marks',
    body: [
      h(
        'p',
        {},
        'The file has every finished mark, returned or not. Work that is missing, waiting or needs a person gets no grade.'
      ),
      leftOut.length > 0 &&
        h(
          'p',
          { class: 'alert alert-warning ach-list overflow-auto' },
          `Left out: ${leftOut.map(([name, why]) => `${name} (${why})`).join(', ')}.`
        ),
      which,
      ...links
    ].filter(Boolean)
  });
}
