// What an instructor does to a class as a whole. Each export is one of the board's buttons.
import { call, Method, service } from './api.js';
import type { Board } from './board.js';
import { confirmationField, openDialog, sideButton } from './dialog.js';
import {
  checkbox,
  commitOnEnter,
  copyOfTemplate,
  count,
  EventAt,
  field,
  formatTime,
  h,
  Input
} from './dom.js';
import {
  jobFields,
  readRules,
  RuleControls,
  SWITCHES,
  SyllabusField
} from './fields.js';
import { deployKey, hostKey, placeOf } from './repository.js';
import type { Fit, Notes, Repository, Tutorial } from './types.js';

export { roster } from './roster-dialog.js';

export function link(board: Board): void {
  const { join_url: url, link_open: open } = board.data;
  const button = (
    label: string,
    method: Method,
    route: string,
    body?: object
  ): HTMLElement =>
    sideButton(label, () =>
      dialog.attempt(async () => {
        await board.call(method, route, body);
        dialog.close();
        link(board);
      })
    );
  const dialog = openDialog({
    title: open ? "The class's link" : 'The link is closed',
    body: [
      field('Link', {
        value: url,
        readonly: true,
        onfocus: ({ target }: EventAt<Input>) => target.select()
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
      button('Renew the link', 'POST', '/link'),
      board.data.lms_courses.length > 0 &&
        h(
          'div',
          {},
          h(
            'p',
            { class: 'mt-3' },
            `These courses lead here: ${board.data.lms_courses.join(', ')}.`
          ),
          button('Unlink them', 'PATCH', '', { lms_courses: {} })
        )
    ]
  });
}

const namesIn = ({ value }: Input) =>
  value
    .split(',')
    .map(each => each.trim())
    .filter(Boolean);

export function copy(board: Board): void {
  openDialog<{ name: Input; title: Input; weeks: Input }>({
    title: 'Copy for another term',
    body: [
      h(
        'p',
        {},
        'The copy has the same lessons, settings, owners and timetable, and no learners, ',
        'assistants or marks.'
      ),
      field('Name of the copy', { name: 'name', required: true }),
      field('Title', {
        name: 'title',
        required: true,
        value: board.data.title
      }),
      field('Weeks by which its dates are later', {
        type: 'number',
        name: 'weeks',
        required: true,
        value: 52
      })
    ],
    confirm: 'Copy',
    async submit({ name, title, weeks }) {
      const made = await board.call<Notes & { name: string }>('POST', '/copy', {
        name: name.value,
        title: title.value,
        days: 7 * Number(weeks.value)
      });
      sessionStorage.setItem('ach-notes', made.notes?.join('\n') ?? '');
      location.assign(new URL(`classes/${made.name}`, service));
    }
  });
}

export async function settings(board: Board): Promise<void> {
  const { data } = board;
  const tutorial = await board.call<Tutorial>('GET', '/tutorial');
  const read = (): Record<string, unknown> => ({
    title: controls.title.value,
    instructors: namesIn(controls.instructors),
    assistants: namesIn(controls.assistants),
    ...syllabus.value,
    ...readRules(controls)
  });
  const { form, controls, attempt } = openDialog<
    RuleControls & { title: Input; instructors: Input; assistants: Input }
  >({
    title: 'Settings',
    body: copyOfTemplate('#ach-settings-fields'),
    confirm: 'Save',
    submit() {
      // Send only what was changed here: a colleague may have changed the rest.
      const changed = Object.entries(read()).filter(
        ([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key])
      );
      return board.call('PATCH', '', Object.fromEntries(changed));
    }
  });
  const source = () => ({
    tutorial: data.tutorial,
    ref: data.commit,
    title: controls.title.value
  });
  const syllabus = new SyllabusField(form, source, attempt);
  const composed =
    data.composed && data.lessons.length
      ? data.lessons.map(each => each.path)
      : null;
  const known = tutorial.syllabi.find(each => each.name === data.syllabus);
  syllabus.offer(tutorial, known?.name ?? '', composed);
  controls.title.value = data.title;
  controls.instructors.value = data.instructors.join(', ');
  controls.assistants.value = data.assistants.join(', ');
  controls.gpus.value = `${data.gpus ?? ''}`;
  controls.head_count.value = `${data.head_count ?? ''}`;
  SWITCHES.forEach(name => (controls[name].checked = data[name]));
  jobFields(controls).forEach(
    ([name, field]) => (field.value = data[name] ?? '')
  );
  const before = read();
}

export function repository(board: Board): void {
  const known = board.data.repository!;
  const renew = async (body: object) => {
    const now = await call<Repository>(
      'PATCH',
      `repositories/${known.name}`,
      body
    );
    if (now.problem) {
      throw new Error(now.problem);
    }
  };
  const trustNewKey = (): Promise<void> =>
    dialog.attempt(async () => {
      await renew({ trust_new_host_key: true });
      dialog.close();
    });
  const dialog = openDialog<{ token?: Input }>({
    title: 'Repository',
    body: [
      h('p', {}, `The lessons come from ${placeOf(known)}.`),
      known.problem &&
        h('p', { class: 'alert alert-warning py-2' }, known.problem),
      deployKey(known),
      hostKey(known, trustNewKey),
      !known.deploy_key &&
        field(
          known.has_token
            ? 'A new read-only token'
            : 'A read-only token, if it is private now',
          {
            type: 'password',
            name: 'token',
            autocomplete: 'one-time-code'
          }
        )
    ],
    confirm: 'Connect',
    submit: ({ token }) => renew({ token: token?.value ?? '' })
  });
}

export function removeTutorial({ name, data }: Board): void {
  const query = new URLSearchParams({ tutorial: data.tutorial });
  openDialog({
    title: `Remove ${data.tutorial_title}?`,
    body: h('p', {}, 'Nobody has started it, so no work is lost.'),
    confirm: 'Remove it',
    danger: true,
    async submit() {
      await call('DELETE', `classes/${name}/tutorials?${query}`);
      location.assign(location.pathname);
    }
  });
}

export const buildAgain = (board: Board) => board.call('POST', '/build');

export function withoutPackages(board: Board): void {
  openDialog({
    title: 'Run without its packages?',
    body: h(
      'p',
      {},
      'Servers start on the default image, and learners are told which packages they lack. ',
      'To add them later, publish with a new image.'
    ),
    confirm: 'Use the default image',
    submit: () =>
      board.call('POST', '/publish', {
        commit: board.data.commit,
        packages: false
      })
  });
}

export function prepare(board: Board): void {
  const { learners, preparation: plan, now } = board.data;
  const checks = h(
    'div',
    { role: 'status' },
    h('p', {}, 'Checking whether the class fits…')
  );
  const isPending = plan !== null && plan.begins > now;
  const begins = isPending ? plan.begins : (Math.floor(now / 3600) + 2) * 3600;
  let fits = true;

  async function checkFit(size: number): Promise<void> {
    const found = await board.call<Fit>(
      'GET',
      `/fit?learners=${Math.max(size, learners.length)}`
    );
    fits = found.fits;
    dialog.controls.accept.textContent = fits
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

  async function callOff(): Promise<void> {
    await board.call('DELETE', `/preparation?begins=${begins}`);
    dialog.close();
  }

  const dialog = openDialog<{
    at: Input;
    begins: Input;
    another?: Input;
    accept: HTMLButtonElement;
  }>({
    title: 'Prepare the class',
    body: [
      h(
        'p',
        {},
        'This fetches the image and the lessons',
        learners.length
          ? `, and starts the servers of ${count(learners.length, 'learner')}.`
          : '. With a roster, it starts the servers too.',
        board.data.tutorials.length > 1 &&
          ` It fetches every tutorial, and servers start in ${board.data.tutorial_title}.`
      ),
      field('Learners that you expect', {
        type: 'number',
        min: learners.length,
        max: 1000,
        value: learners.length,
        onkeydown: commitOnEnter,
        onchange: ({ target }: EventAt<Input>): Promise<void> =>
          dialog.attempt(() => checkFit(Number(target.value)))
      }),
      checks,
      field('Prepare at (leave it empty for now)', {
        type: 'datetime-local',
        name: 'at',
        value: plan?.state === 'scheduled' && asLocalTime(plan.at)
      }),
      field(
        'The class begins at (no server is stopped for being idle before then)',
        {
          type: 'datetime-local',
          name: 'begins',
          required: true,
          value: asLocalTime(begins)
        }
      ),
      isPending &&
        checkbox(`Keep the one for ${formatTime(begins)} as well`, {
          name: 'another'
        }),
      isPending &&
        sideButton('Call it off', (): Promise<void> => dialog.attempt(callOff))
    ],
    confirm: 'Prepare',
    submit: ({ at, begins, another }) =>
      board.call('PUT', '/preparation', {
        at: at.value ? new Date(at.value).toISOString() : null,
        begins: new Date(begins.value).toISOString(),
        replaces: isPending && !another?.checked ? plan.begins : null,
        anyway: !fits
      })
  });
  void dialog.attempt(() => checkFit(learners.length));
}

/** Write a time as a datetime-local input takes it. */
function asLocalTime(seconds: number): string {
  const offset = new Date(seconds * 1000).getTimezoneOffset() * 60;
  return new Date((seconds - offset) * 1000).toISOString().slice(0, 16);
}

export function end(board: Board): void {
  openDialog<{ release?: Input }>({
    title: 'End the class?',
    body: [
      h(
        'p',
        {},
        'Every server stops, and nobody can start one. Work is kept: you can collect it, and ',
        'learners can download their own.'
      ),
      board.data.hold_solutions &&
        checkbox(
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

export function releaseAll(board: Board): void {
  openDialog({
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

export const reopen = (board: Board) =>
  board.call('PATCH', '', { ended: false });

export function deleteClass(board: Board): void {
  openDialog<{ confirm: Input }>({
    title: 'Delete the class?',
    body: [
      h(
        'p',
        {},
        `You can restore it from the Classes page for ${count(board.data.days_recoverable, 'day')}. `,
        "Then its progress, its log and every learner's files in it are erased for good.",
        board.data.hold_solutions &&
          ' The solutions that it holds are released at once.'
      ),
      confirmationField(board.name)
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
