// What an instructor does for everyone, or for the learners that they have selected.
import { service } from './api.js';
import { ask, commitOnEnter, count, field, h, say, tick } from './dom.js';
import { inWords, STATES } from './room.js';

export function message(board) {
  const { learners } = board;
  ask({
    title: `Message to ${board.whom}`,
    body: field(
      'Message',
      { name: 'text', rows: 3, required: true, maxlength: 2000 },
      'textarea'
    ),
    confirm: 'Send',
    submit: ({ text }) =>
      board.call('POST', '/messages', { text: text.value, learners })
  });
}

export function publish(board) {
  const { learners, now } = board;
  const preview = h('div', { role: 'status' });
  let shown = null;

  async function look() {
    const ref = form.elements.ref.value.trim();
    shown = null;
    preview.replaceChildren(h('p', {}, 'Looking for changes…'));
    const found = await board
      .call('GET', `/changes?${new URLSearchParams({ ref })}`)
      .catch(error => {
        preview.replaceChildren();
        throw error;
      });
    if (ref === form.elements.ref.value.trim()) {
      shown = { ref, commit: found.commit };
      preview.replaceChildren(...changes(found, board).filter(Boolean));
    }
  }

  const form = ask({
    title: `Publish to ${board.whom}`,
    body: [
      field('Branch, tag or commit', {
        name: 'ref',
        value: now.ref,
        placeholder: now.ref ?? "The hub's own",
        onkeydown: commitOnEnter,
        onchange: () => form.attempt(look)
      }),
      preview
    ],
    confirm: 'Publish',
    submit({ ref, image }) {
      if (shown?.ref !== ref.value.trim()) {
        throw new Error('Look at what changes first.');
      }
      const body = { ref: shown.ref || null, commit: shown.commit, learners };
      return board.call('POST', '/publish', {
        ...body,
        image: Boolean(image?.checked)
      });
    }
  });
  form.attempt(look);
}

function changes(found, board) {
  const file = ({ path, kind, lesson, opened_by: opened }) =>
    h(
      'li',
      { title: path },
      h('strong', {}, lesson ?? path.split('/').slice(-2).join('/')),
      ` ${kind}`,
      opened > 0 && `, and opened by ${count(opened, 'learner')}`
    );
  const isOther = found.image !== board.now.image.name;
  return [
    h(
      'p',
      {},
      found.commit === found.from
        ? `The class is on ${found.commit.slice(0, 7)} already.`
        : `From ${found.from.slice(0, 7)} to ${found.commit.slice(0, 7)}. It arrives by itself, and everyone's work is kept.`
    ),
    ...found.warnings.map(text =>
      h('p', { class: 'alert alert-warning py-2' }, text)
    ),
    found.commits.length > 0 && h('h3', { class: 'h6' }, 'Commits'),
    found.commits.length > 0 &&
      h(
        'ul',
        { class: 'small' },
        found.commits.map(each => h('li', {}, each.subject))
      ),
    found.files.length > 0 && h('h3', { class: 'h6' }, 'Files'),
    found.files.length > 0 &&
      h(
        'ul',
        { class: 'small' },
        found.files.map(file),
        found.more_files > 0 && h('li', {}, `and ${found.more_files} more`)
      ),
    board.hasImages &&
      tick(
        isOther
          ? `This commit names another image, ${found.image}. Take it too, for later starts.`
          : `Take the newest ${found.image} too, for later starts.`,
        { name: 'image' }
      )
  ];
}

export function rollBack(board) {
  const { learners } = board;
  const choice = (value, label, checked) =>
    tick(label, { type: 'radio', name: 'what', value, checked });
  ask({
    title: `Roll back for ${board.whom}`,
    body: [
      h('p', {}, 'Go back to what was published before. Work is kept.'),
      choice('content', 'The lessons. They change at once.', true),
      board.hasImages &&
        choice('image', 'The image. It changes when a seat next starts.', false)
    ],
    confirm: 'Roll back',
    submit: ({ what }) =>
      board.call('POST', '/roll-back', { what: what.value, learners })
  });
}

export function solutions(board) {
  const { learners, now } = board;
  const chosen = now.learners.filter(each => learners?.includes(each.name));
  const lessons = now.lessons.filter(each => each.solution);
  const isGiven = ({ held, path }) =>
    !held ||
    (chosen.length > 0 && chosen.every(each => each.released.includes(path)));
  const boxes = lessons.map(lesson =>
    tick(lesson.title, {
      checked: isGiven(lesson),
      disabled: Boolean(learners) && !lesson.held
    })
  );
  ask({
    title: `Solutions for ${board.whom}`,
    body: [
      h(
        'p',
        {},
        lessons.length
          ? "Tick those to give out. One that you take back leaves their files, but not Git's history."
          : 'No lesson of this class has a solution.'
      ),
      ...boxes
    ],
    confirm: 'Apply',
    async submit() {
      for (const released of [true, false]) {
        const changed = lessons.filter(
          (lesson, n) =>
            boxes[n].firstChild.checked === released &&
            isGiven(lesson) !== released
        );
        if (changed.length) {
          const paths = changed.map(each => each.path);
          await board.call('POST', '/solutions', {
            lessons: paths,
            released,
            learners
          });
        }
      }
    }
  });
}

export function confirmRelease(lesson, release) {
  ask({
    title: 'Release the solution?',
    body: h('p', {}, `Everyone gets the solution of ${lesson.title}.`),
    confirm: 'Release',
    submit: release
  });
}

const confirmed = (verb, route, text, danger) => board => {
  const { learners } = board;
  ask({
    title: `${verb} ${board.whom}?`,
    body: h('p', {}, text),
    confirm: verb,
    danger,
    submit: () => board.call('POST', route, { learners })
  });
};
const KEPT = 'Files are kept, with the edits in open tabs. Variables are not.';

export const start = confirmed(
  'Start',
  '/start',
  'Seats start, and take their GPUs or queue.'
);
export const restart = confirmed(
  'Restart',
  '/restart',
  `${KEPT} A restart joins the back of the GPU queue, if there is one.`,
  true
);
export const stop = confirmed(
  'Stop',
  '/stop',
  `${KEPT} The link starts a seat again.`,
  true
);
export const remove = confirmed(
  'Remove',
  '/remove',
  "Their seats stop, their slips end, and they can't rejoin until you take them back under Roster. Their work is kept.",
  true
);

export const lowerHands = board =>
  board.call('POST', '/lower-hands', { learners: board.learners });

export async function help(board, name) {
  const { url } = await board.call(
    'POST',
    `/visits/${encodeURIComponent(name)}`
  );
  const form = ask({
    title: `Help ${name}`,
    body: [
      h(
        'p',
        {},
        `${name} can see that you have access. It lasts an hour, or until you press Done. `,
        'If you both edit one notebook, one of you will be asked before overwriting the other.'
      ),
      h(
        'a',
        {
          class: 'btn btn-primary',
          href: url,
          target: '_blank',
          autofocus: true,
          onclick: () => form.closest('dialog').close()
        },
        'Open their server'
      )
    ]
  });
}

export const leave = (board, name) =>
  board.call('DELETE', `/visits/${encodeURIComponent(name)}`);

export function details(board, name) {
  const learner = board.now.learners.find(each => each.name === name);
  const user = encodeURIComponent(name);
  const password = h('p', {
    class: 'alert alert-info mt-3',
    role: 'status',
    hidden: true
  });
  const reset = async () => {
    const login = await board.call('POST', `/logins/${user}`);
    say(
      password,
      `They are logged out everywhere. Their password is now ${login.password}`
    );
  };
  const form = ask({
    title: name,
    body: [
      h(
        'p',
        {},
        STATES[learner.state][0],
        learner.image && `, with the image ${learner.image}`
      ),
      learner.detail &&
        h('pre', { class: 'border rounded p-2 ach-text' }, learner.detail),
      learner.held_by.length > 0 &&
        h(
          'p',
          {},
          `Solutions are also held from them by: ${learner.held_by.join(', ')}.`
        ),
      ...learner.gpus.map(gpu =>
        h('p', {}, `${gpu.name} (${gpu.uuid}). `, gpu.warning)
      ),
      h(
        'ol',
        {},
        board.now.lessons.map(({ path, title }) =>
          h(
            'li',
            {},
            h('strong', {}, `${title}: `),
            inWords(learner.progress[path])
          )
        )
      ),
      h(
        'a',
        {
          class: 'btn btn-outline-secondary me-2',
          href: new URL(
            `api/classes/${board.name}/work.zip?learner=${user}`,
            service
          )
        },
        'Download their work'
      ),
      board.hasLogins &&
        h(
          'button',
          {
            type: 'button',
            class: 'btn btn-outline-secondary',
            onclick: () => form.attempt(reset)
          },
          'Reset their password'
        ),
      password
    ]
  });
}
