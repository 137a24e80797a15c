// What an instructor does to a class as a whole.
import { call, service } from './api.js';
import { ask, byId, commitOnEnter, count, field, h, tick } from './dom.js';
import * as fields from './fields.js';
import { RosterField } from './roster.js';

const copyOf = id => [byId(id).content.cloneNode(true)];

export function link(board) {
  const { join_url: url, link_open: open } = board.now;
  const button = (label, ...request) =>
    h(
      'button',
      {
        type: 'button',
        class: 'btn btn-outline-secondary me-2',
        onclick: () =>
          form.attempt(async () => {
            await board.call(...request);
            form.closest('dialog').close();
            link(board);
          })
      },
      label
    );
  const form = ask({
    title: open ? "The class's link" : 'The link is closed',
    body: [
      field('Link', {
        value: url,
        readonly: true,
        onfocus: ({ target }) => target.select()
      }),
      h(
        'p',
        {},
        'A closed link admits no newcomers, and still lets learners back in. After renewing, ',
        'the old link works for nobody. ',
        h('a', { href: url, target: '_blank' }, 'Join as a learner'),
        ' to see what they see.'
      ),
      button(open ? 'Close the link' : 'Open the link', 'PATCH', '', {
        link_open: !open
      }),
      button('Renew the link', 'POST', '/link')
    ]
  });
}

export function roster(board) {
  const takeBack = name => async () => {
    await board.call('POST', '/take-back', { learners: [name] });
    form.closest('dialog').close();
  };
  const removed = board.now.removed.map(name =>
    h(
      'li',
      { class: 'list-group-item d-flex gap-2 align-items-center py-1' },
      h('span', { class: 'flex-grow-1' }, name),
      h(
        'button',
        {
          type: 'button',
          class: 'btn btn-sm btn-outline-secondary',
          'aria-label': `Take back ${name}`,
          onclick: () => form.attempt(takeBack(name))
        },
        'Take back'
      )
    )
  );
  const form = ask({
    title: 'Add learners',
    body: [
      ...copyOf('ach-roster-fields'),
      removed.length > 0 &&
        h('h3', { class: 'h6' }, 'Removed, and left out of any roster'),
      removed.length > 0 && h('ul', { class: 'list-group' }, removed)
    ],
    confirm: 'Add',
    submit: async () => board.call('POST', '/roster', await added.value())
  });
  const added = new RosterField(
    form,
    `classes/${board.now.name}/roster-preview`
  );
}

export async function settings(board) {
  const { now } = board;
  const tutorial = await board.call('GET', '/tutorial');
  const read = controls => ({
    title: controls.title.value,
    instructors: controls.instructors.value
      .split(',')
      .map(each => each.trim())
      .filter(Boolean),
    ...syllabus.value,
    ...fields.rules(controls)
  });
  const form = ask({
    title: 'Settings',
    body: copyOf('ach-settings-fields'),
    confirm: 'Save',
    submit(controls) {
      // Only what was changed here: a colleague may have changed the rest.
      const after = Object.entries(read(controls));
      const differs = ([key, value]) =>
        JSON.stringify(value) !== JSON.stringify(before[key]);
      return board.call('PATCH', '', Object.fromEntries(after.filter(differs)));
    }
  });
  const controls = form.elements;
  const source = () => ({
    tutorial: now.tutorial,
    ref: now.commit,
    title: controls.title.value
  });
  const syllabus = new fields.SyllabusField(form, source, form.attempt);
  const own =
    now.composed && now.lessons.length
      ? now.lessons.map(each => each.path)
      : null;
  const known = tutorial.syllabi.some(each => each.name === now.syllabus);
  syllabus.offer(tutorial, known ? now.syllabus : '', own);
  controls.title.value = now.title;
  controls.instructors.value = now.instructors.join(', ');
  controls.gpus.value = now.gpus ?? '';
  fields.SWITCHES.forEach(name => (controls[name].checked = now[name]));
  const before = read(controls);
}

export function prepare(board) {
  const { learners, preparation: plan, now } = board.now;
  const checks = h(
    'div',
    { role: 'status' },
    h('p', {}, 'Checking whether the class fits…')
  );
  const scheduled = plan?.state === 'scheduled';
  const begins =
    plan && plan.begins > now
      ? plan.begins
      : (Math.floor(now / 3600) + 2) * 3600;
  let fits = true;

  async function check(size) {
    const found = await board.call(
      'GET',
      `/fit?learners=${Math.max(size, learners.length)}`
    );
    fits = found.fits;
    form.elements.accept.textContent = fits
      ? 'Prepare'
      : 'Prepare as many as fit';
    checks.replaceChildren(
      ...found.checks.map(({ name, fits, message }) =>
        h(
          'p',
          { class: `alert py-2 mb-2 alert-${fits ? 'success' : 'danger'}` },
          h('strong', {}, `${name}: ${fits ? 'fits' : "doesn't fit"}. `),
          message
        )
      )
    );
  }

  const form = ask({
    title: 'Prepare the class',
    body: [
      h(
        'p',
        {},
        'This fetches the image and the lessons',
        learners.length
          ? `, and starts the seats of ${count(learners.length, 'learner')}.`
          : '. With a roster, it starts the seats too.'
      ),
      field('Learners that you expect', {
        type: 'number',
        min: learners.length,
        max: 1000,
        value: learners.length,
        onkeydown: commitOnEnter,
        onchange: ({ target }) => form.attempt(() => check(target.value))
      }),
      checks,
      field('Prepare at (leave it empty for now)', {
        type: 'datetime-local',
        name: 'at',
        value: scheduled && local(plan.at)
      }),
      field(
        'The class begins at (no seat is stopped for being idle before then)',
        {
          type: 'datetime-local',
          name: 'begins',
          required: true,
          value: local(begins)
        }
      ),
      plan &&
        plan.begins > now &&
        h(
          'button',
          {
            type: 'button',
            class: 'btn btn-outline-secondary',
            onclick: () =>
              form.attempt(async () => {
                await board.call('DELETE', '/preparation');
                form.closest('dialog').close();
              })
          },
          'Call it off'
        )
    ],
    confirm: 'Prepare',
    submit: ({ at, begins }) =>
      board.call('PUT', '/preparation', {
        at: at.value ? new Date(at.value).toISOString() : null,
        begins: new Date(begins.value).toISOString(),
        anyway: !fits
      })
  });
  form.attempt(() => check(learners.length));
}

/** As a datetime-local input wants it. */
function local(seconds) {
  const time = new Date(seconds * 1000);
  return new Date(time - time.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 16);
}

export function end(board) {
  ask({
    title: 'End the class?',
    body: [
      h(
        'p',
        {},
        'Every seat stops, and nobody can start one. Work is kept: you can collect it, and ',
        'learners can download their own.'
      ),
      board.now.hold_solutions &&
        tick(
          'Release all solutions. Otherwise they stay held from these learners, also outside the class.',
          { name: 'release' }
        )
    ],
    confirm: 'End the class',
    danger: true,
    submit: ({ release }) =>
      board.call('PATCH', '', {
        ended: true,
        ...(release?.checked ? { hold_solutions: false } : {})
      })
  });
}

export function releaseAll(board) {
  ask({
    title: 'Release all solutions?',
    body: h(
      'p',
      {},
      'Its learners get them when they start the tutorial by themselves, or in another class.'
    ),
    confirm: 'Release',
    submit: () => board.call('PATCH', '', { hold_solutions: false })
  });
}

export const reopen = board => board.call('PATCH', '', { ended: false });

export function deleteClass(board) {
  ask({
    title: 'Delete the class?',
    body: [
      h(
        'p',
        {},
        `You can restore it from the Classes page for ${count(board.now.days_recoverable, 'day')}. `,
        "Then its progress, its log and every learner's files in it are erased for good.",
        board.now.hold_solutions &&
          ' The solutions that it holds are released at once.'
      ),
      field(`Type ${board.name} to confirm`, {
        name: 'confirm',
        required: true,
        autocomplete: 'off'
      })
    ],
    confirm: 'Delete',
    danger: true,
    async submit({ confirm }) {
      await call('DELETE', `classes/${board.name}`, {
        confirm: confirm.value.trim()
      });
      location.assign(new URL('classes', service));
    }
  });
}
