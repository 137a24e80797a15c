import { call, poll } from './api.js';
import { ask, clock, h, say, show } from './dom.js';

const POLL_MS = 2000;
const QUIET_MS = 30000; // while no run is under way
const RESULTS = {
  passed: ['Passed', 'success'],
  slow: ['Passed, slowly', 'warning'],
  needs_gpu: ['Needs a GPU', 'warning'],
  failed: ['Failed', 'danger']
};
const WORST_FIRST = ['failed', 'not_run', 'needs_gpu', 'passed'];

const result = run => (run.ok && run.slow ? 'slow' : run.state);
const needsGpu = notebook => notebook.result === 'needs_gpu';
const rank = notebook => WORST_FIRST.indexOf(notebook.result);
const fileName = path => path.split('/').pop();
const duration = seconds =>
  seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;

/**
 * Show a tutorial's last validation run and its trend in `element`, and offer another. `subject`
 * gives the `route`, the `commit`, `imageId` and `notebooks` that are to be run, and what makes
 * the `wish` to send. Returns a way to look again if the subject has changed.
 */
export function watchValidation(element, subject) {
  const error = h('p', { class: 'small text-danger-emphasis ach-text mb-0' });
  const body = h('div');
  let runs = [];
  let seen = { key: null, at: 0 };
  let refusal = null; // when an act failed, and how things stood
  error.role = 'alert';
  say(error, null);
  element.append(body, error);

  async function look() {
    const now = subject();
    const key = JSON.stringify(now);
    const quiet = runs.every(run => run.ended);
    if (
      !now ||
      (key === seen.key && quiet && Date.now() < seen.at + QUIET_MS)
    ) {
      return;
    }
    const asked = (seen = { key, at: Date.now() });
    const answer = await call('GET', now.route).catch(() => null);
    if (!answer) {
      asked.at = 0;
      refusal &&= { at: 0 }; // It is over when the hub answers again.
    } else if (asked === seen) {
      runs = answer.runs;
      if (
        refusal?.standing !== standing() ||
        Date.now() > refusal.at + QUIET_MS
      ) {
        refusal = null;
        say(error, null);
      }
      element.hidden = false;
      show(body, [answer, key], () => summary(answer, now, act));
    }
  }

  /** It changes when a run ends, or when other lessons are chosen. */
  const standing = () =>
    JSON.stringify([subject(), runs.find(run => run.ended)?.id]);

  async function act(method, route) {
    say(error, null);
    try {
      await call(
        method,
        route ?? subject().route,
        route ? null : subject().wish?.()
      );
    } catch (failure) {
      refusal = { at: Date.now(), standing: standing() };
      say(error, failure.message);
    }
    seen.at = 0;
    await look();
  }

  poll(look, POLL_MS);
  return look;
}

/** Only a run on the subject's own commit and image gives the verdict. */
function summary({ runs, own_runs: ownRuns }, subject, act) {
  const hasResult = run => result(run) in RESULTS;
  const [ended, own] = [runs.filter(hasResult), ownRuns.filter(hasResult)];
  const telling = own.find(run => speaksFor(run, subject.notebooks));
  const last = telling ?? own[0];
  const going = runs.find(run => !run.ended);
  const [word, colour] = telling
    ? RESULTS[result(telling)]
    : [last ? 'Not run in full' : 'Not run', 'secondary'];
  return [
    h(
      'div',
      { class: 'd-flex flex-wrap gap-2 align-items-center' },
      h('h2', { class: 'h6 mb-0' }, 'Validation'),
      h('span', { class: `badge text-bg-${colour}` }, word),
      h('span', { class: 'flex-grow-1' }),
      last && button('Details', () => details(last)),
      !going && button('Run now', () => act('POST')),
      going?.may_cancel &&
        button('Cancel', () => act('DELETE', `validations/${going.id}`))
    ),
    h(
      'div',
      { class: 'd-flex gap-3 align-items-end justify-content-between mt-2' },
      h(
        'p',
        { class: 'small text-body-secondary mb-0' },
        last
          ? sentence(last)
          : ended.length
            ? `The runs so far were on another ${otherness(ended[0], subject)}.`
            : 'Run the solutions as a learner would, before the class does.'
      ),
      ended.length > 0 && trend(ended, own, subject)
    ),
    going &&
      h(
        'p',
        { class: 'small mt-1 mb-0', role: 'status' },
        h('span', { class: 'spinner-border spinner-border-sm me-2' }),
        `${going.step} (${going.notebooks.length} of ${going.total} done)`
      )
  ];
}

/** A run of other lessons, or of only some of these, must not hide how these last went. */
function speaksFor(run, notebooks) {
  const outcomes = notebooks.map(path =>
    run.notebooks.find(each => each.path === path)
  );
  return outcomes.every(Boolean) || outcomes.some(each => each && !each.ok);
}

function button(label, onclick) {
  const style = 'btn btn-sm btn-outline-secondary';
  return h('button', { class: style, type: 'button', onclick }, label);
}

const otherness = (run, { commit }) =>
  run.commit === commit ? 'image' : 'commit';

function sentence(run) {
  const passed = run.notebooks.filter(each => each.ok).length;
  const stopped = run.notebooks.filter(needsGpu).length;
  return [
    `${passed} of ${run.total} passed on ${run.gpus[0] ?? 'the CPU'}, ${clock(run.ended)}.`,
    stopped > 0 && `${stopped} stopped at the first call to a GPU.`
  ]
    .filter(Boolean)
    .join(' ');
}

/** A bar for each run, as high as it took long. Those on another commit or image are faint. */
function trend(ended, own, subject) {
  const longest = Math.max(...ended.map(run => run.seconds), 1);
  return h(
    'div',
    { class: 'ach-trend', role: 'group', 'aria-label': 'Recent runs' },
    [...ended].reverse().map(run => {
      const isOwn = own.some(each => each.id === run.id);
      const where = isOwn ? '' : `, on another ${otherness(run, subject)}`;
      const label = `${clock(run.ended)}: ${RESULTS[result(run)][0]}, ${duration(run.seconds)}${where}`;
      return h('button', {
        type: 'button',
        title: label,
        'aria-label': label,
        'data-result': result(run),
        'data-other': !isOwn,
        style: `height: ${Math.max(run.ok ? 0 : 30, (100 * run.seconds) / longest)}%`,
        onclick: () => details(run)
      });
    })
  );
}

function details(run) {
  const about = [
    clock(run.ended),
    run.commit.slice(0, 7),
    run.image,
    run.gpus.join(' and ') || 'no GPU',
    run.driver && `driver ${run.driver}`,
    `asked by ${run.asker}`
  ];
  const read = Object.entries({ ...run.parameters, ...run.metrics });
  const worstFirst = [...run.notebooks].sort(
    (a, b) => rank(a) - rank(b) || b.slow - a.slow
  );
  ask({
    title: `Validation run ${run.id}: ${RESULTS[result(run)][0]}`,
    body: [
      h(
        'p',
        { class: 'small text-body-secondary' },
        about.filter(Boolean).join(' · ')
      ),
      run.failure &&
        h('p', { class: 'alert alert-danger ach-text' }, run.failure),
      read.length > 0 &&
        h('p', {}, read.map(each => each.join(' = ')).join(', ')),
      ...run.notes.map(note => h('p', { class: 'alert alert-warning' }, note)),
      h(
        'ul',
        { class: 'list-group list-group-flush' },
        worstFirst.map(notebook)
      ),
      run.left_out.length > 0 &&
        h(
          'p',
          { class: 'small text-body-secondary ach-text mt-2 mb-0' },
          `No lesson runs these solutions: ${run.left_out.map(fileName).join(', ')}.`
        )
    ]
  });
}

function notebook(each) {
  const usually = each.slow ? `, usually ${duration(each.usual_seconds)}` : '';
  const [mark, colour] = each.ok
    ? ['✓', each.slow ? 'warning' : 'success']
    : needsGpu(each)
      ? ['–', 'warning']
      : ['✗', 'danger'];
  const [headline, ...printed] = (each.error ?? '').split('\n');
  const where = each.cell ? `Cell ${each.cell}` : '';
  const block = text =>
    text && h('pre', { class: 'ach-output mb-1', tabindex: 0 }, text);
  return h(
    'li',
    { class: 'list-group-item px-0' },
    h(
      'div',
      { class: 'd-flex gap-2' },
      h('span', { class: `text-${colour}-emphasis` }, mark),
      h(
        'span',
        { class: 'flex-grow-1', title: each.path },
        fileName(each.path)
      ),
      h('span', { class: 'text-nowrap' }, duration(each.seconds) + usually)
    ),
    !each.ok && [
      h(
        'p',
        { class: `text-${colour}-emphasis ach-text my-1` },
        needsGpu(each)
          ? `${where} needs a GPU, and this run had none.`
          : [where, headline].filter(Boolean).join(': ')
      ),
      !needsGpu(each) && block(each.source),
      !needsGpu(each) && block(printed.join('\n')),
      each.output &&
        h(
          'details',
          { ontoggle: showEnd },
          h('summary', {}, 'Output'),
          block(each.output)
        )
    ]
  );
}

/** A run stops at its error, so that is at the end of the output. */
function showEnd({ target: { lastChild: output } }) {
  output.scrollTop = output.scrollHeight;
  output.scrollIntoView({ block: 'nearest' });
}
