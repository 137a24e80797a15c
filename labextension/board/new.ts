// The page that creates a class.
import { call, messageOf, service } from './api.js';
import { commitOnEnter, controlsOf, find, h, Input, showText } from './dom.js';
import { readRules, RuleControls, SyllabusField } from './fields.js';
import { RosterControls, RosterField } from './roster.js';
import type { Class, ClassList, Lesson, Tutorial } from './types.js';
import { watchValidation } from './validation.js';

interface Controls extends RuleControls, RosterControls {
  tutorial: HTMLSelectElement;
  syllabus: HTMLSelectElement;
  ref: Input;
  title: Input;
  name: Input;
  create: HTMLButtonElement;
}

const form = find<HTMLFormElement>('#ach-new');
const controls = controlsOf<Controls>(form);
const wanted = new URLSearchParams(location.search); // from the spawn page
const syllabus = new SyllabusField(form, source, attempt);
const roster = new RosterField(form, 'roster-preview');
let tutorials: Tutorial[] = [];
let takenNames: string[] = [];
let loading: Promise<void>;
let hasChosenWhoJoins = false;
const refreshValidation = watchValidation(find('#ach-validation'), () => {
  const tutorial = tutorials[controls.tutorial.selectedIndex];
  const ref = controls.ref.value.trim();
  const gpus = controls.gpus.value;
  return (
    tutorial && {
      route: `validations?${new URLSearchParams({ tutorial: tutorial.name, ref, gpus })}`,
      commit: tutorial.commit,
      notebooks: chosenLessons(tutorial).flatMap(each => each.validated ?? []),
      request: () => ({
        tutorial: tutorial.name,
        ref: ref || null,
        gpus: readRules(controls).gpus,
        ...syllabus.value
      })
    }
  );
});

function chosenLessons(tutorial: Tutorial): Lesson[] {
  const paths = syllabus.ticked ?? syllabus.named?.lessons;
  return tutorial.lessons.filter(each => paths?.includes(each.path) ?? true);
}

function source() {
  return {
    tutorial: controls.tutorial.value,
    ref: controls.ref.value.trim() || null,
    title: controls.title.value.trim() || controls.title.placeholder
  };
}

async function attempt(work: () => Promise<unknown>): Promise<void> {
  showText(find('#ach-error'), null);
  try {
    await work();
  } catch (error) {
    showText(find('#ach-error'), messageOf(error));
    find('#ach-error').scrollIntoView({ block: 'nearest' });
  }
}

async function loadTutorials(): Promise<void> {
  const ref = controls.ref.value.trim();
  const chosen = controls.tutorial.value || wanted.get('tutorial');
  const found = await call<{ tutorials: Tutorial[] }>(
    'GET',
    `tutorials?${new URLSearchParams({ ref })}`
  );
  if (ref !== controls.ref.value.trim()) {
    return;
  }
  tutorials = found.tutorials;
  controls.tutorial.replaceChildren(
    ...tutorials.map(({ name, title }) =>
      h('option', { value: name, selected: name === chosen }, title)
    )
  );
  if (!tutorials.length) {
    throw new Error('No tutorial is available there.');
  }
  offerSyllabi(controls.tutorial.value === chosen);
  controls.create.disabled = false;
}

function offerSyllabi(keepChoice: boolean): void {
  const tutorial = tutorials[controls.tutorial.selectedIndex];
  const before = syllabus.tutorial
    ? controls.syllabus.value
    : wanted.get('syllabus');
  const lessons = keepChoice ? syllabus.ticked : null;
  syllabus.offer(tutorial, (keepChoice ? before : null) ?? '/first', lessons);
  const image =
    'images' in find('#ach-pinned').dataset
      ? `, and on ${tutorial.image} as it is now,`
      : '';
  find('#ach-pinned').textContent =
    `The class stays on commit ${tutorial.commit.slice(0, 7)}${image} until you publish another.`;
  suggestNames();
  void refreshValidation();
}

/** Suggest a title and a free short name, as placeholders. */
function suggestNames(): void {
  const day = new Date().toLocaleDateString('en', {
    month: 'short',
    day: 'numeric'
  });
  const stem =
    `${controls.tutorial.value.split('/').pop()!.slice(0, 40)} ${day}`
      .toLowerCase()
      .replace(/[^a-z\d]+/g, '-')
      .replace(/^-/, '');
  let name = stem;
  for (let n = 2; takenNames.includes(name); n++) {
    name = `${stem}-${n}`;
  }
  controls.name.placeholder = name;
  controls.title.placeholder = syllabus.title;
}

async function create(): Promise<void> {
  await loading;
  const made = await call<Class & { notes: string[] }>('POST', 'classes', {
    name: controls.name.value.trim() || controls.name.placeholder,
    ...source(),
    ...syllabus.value,
    ...readRules(controls),
    ...(hasChosenWhoJoins ? {} : { roster_only: null }),
    ...(await roster.value())
  });
  sessionStorage.setItem('ach-notes', made.notes.join('\n'));
  location.assign(new URL(`classes/${made.name}`, service));
}

controls.gpus.value = wanted.get('gpus') ?? '';
controls.exclusive.checked = wanted.has('exclusive');
controls.ref.onkeydown = commitOnEnter;
controls.ref.onchange = () => (loading = attempt(loadTutorials));
controls.roster_only.onchange = () => (hasChosenWhoJoins = true);
controls.roster.oninput = controls.roster_file.onchange = () => {
  if (!hasChosenWhoJoins) {
    controls.roster_only.checked = Boolean(
      controls.roster.value.trim() || controls.roster_file.files?.length
    );
  }
};
controls.tutorial.onchange = () => offerSyllabi(false);
controls.syllabus.addEventListener('change', suggestNames);
form.oninput = () => showText(find('#ach-error'), null);
form.onsubmit = async event => {
  event.preventDefault();
  controls.create.disabled = true;
  await attempt(create);
  controls.create.disabled = false;
};
loading = attempt(async () => {
  const { classes, deleted } = await call<ClassList>('GET', 'classes');
  takenNames = [...classes, ...deleted].map(each => each.name);
  await loadTutorials();
});
