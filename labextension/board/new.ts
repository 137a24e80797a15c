// The page that creates a class, or adds a tutorial to one.
import { call, messageOf, poll, service } from './api.js';
import { cannotBeHad, describeBuild } from './build.js';
import {
  checkbox,
  commitOnEnter,
  controlsOf,
  find,
  h,
  Input,
  render,
  showText
} from './dom.js';
import { readRules, RuleControls, SyllabusField } from './fields.js';
import { RepositoryField } from './repository.js';
import { RosterControls, RosterField } from './roster.js';
import type { Class, ClassList, Lesson, Tutorial } from './types.js';
import { watchValidation } from './validation.js';

interface Controls extends RuleControls, RosterControls {
  tutorial: HTMLSelectElement;
  syllabus: HTMLSelectElement;
  ref: Input;
  title: Input;
  name: Input;
  no_packages?: Input;
  create: HTMLButtonElement;
}

const BUILD_POLL_MS = 2000;
const PASTE = '/git'; // No tutorial's name begins with a slash.

const form = find<HTMLFormElement>('#ach-new');
const controls = controlsOf<Controls>(form);
const wanted = new URLSearchParams(location.search); // from the spawn page
const syllabus = new SyllabusField(form, source, attempt);
const roster = new RosterField(form, 'roster-preview');
const repository = new RepositoryField(form, offerFound);
const addingTo = form.dataset.class;
let hubsTutorials: Tutorial[] = [];
let tutorials: Tutorial[] = []; // as in the list, before the choice to paste
let loadedRef = '';
let takenNames: string[] = [];
let loading: Promise<void>;
let hasChosenWhoJoins = false;
const refreshValidation = watchValidation(find('#ach-validation'), () => {
  const tutorial = chosenTutorial();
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

function chosenTutorial(): Tutorial | undefined {
  return tutorials[controls.tutorial.selectedIndex];
}

function isPasting(): boolean {
  return controls.tutorial.selectedIndex >= hubsTutorials.length;
}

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
  const found = await call<{ tutorials: Tutorial[] }>(
    'GET',
    `tutorials?${new URLSearchParams({ ref })}`
  );
  if (ref !== controls.ref.value.trim()) {
    return;
  }
  hubsTutorials = found.tutorials;
  loadedRef = ref;
  listTutorials(controls.tutorial.value || wanted.get('tutorial'));
  if (!controls.tutorial.length) {
    throw new Error('No tutorial is available there.');
  }
}

/** Choose what a look at the pasted repository has found, or go back to pasting. */
function offerFound(): void {
  const names = repository.found?.tutorials.map(each => each.name) ?? [];
  const before = syllabus.tutorial?.name ?? '';
  const pasted = names.includes(before) ? before : (names[0] ?? PASTE);
  listTutorials(isPasting() ? pasted : controls.tutorial.value);
}

function listTutorials(chosen: string | null): void {
  const own = repository.found?.tutorials ?? [];
  tutorials = [...hubsTutorials, ...own];
  const labelled = own.map(({ name, title }) => ({
    name,
    title: `${title} (your repository)`
  }));
  const pasting = { name: PASTE, title: 'From a Git repository…' };
  const mayPaste = 'pasting' in form.dataset && !repository.found;
  controls.tutorial.replaceChildren(
    ...[...hubsTutorials, ...labelled, ...(mayPaste ? [pasting] : [])].map(
      ({ name, title }) =>
        h('option', { value: name, selected: name === chosen }, title)
    )
  );
  const before = syllabus.tutorial?.name ?? chosen;
  offerSyllabi(controls.tutorial.value === before);
}

function offerSyllabi(keepChoice: boolean): void {
  const tutorial = chosenTutorial();
  repository.show(isPasting(), isPasting() ? tutorial : undefined);
  controls.ref.placeholder = isPasting()
    ? 'As in the address'
    : "The hub's own";
  controls.create.disabled = find('#ach-chosen').hidden = !tutorial;
  if (!tutorial) {
    controls.name.placeholder = controls.title.placeholder = '';
    return;
  }
  const before = syllabus.tutorial
    ? controls.syllabus.value
    : wanted.get('syllabus');
  const lessons = keepChoice ? syllabus.ticked : null;
  syllabus.offer(tutorial, (keepChoice ? before : null) ?? '/first', lessons);
  const { build } = tutorial;
  drawBuild(tutorial);
  const image =
    'images' in find('#ach-pinned').dataset && !build
      ? `, and on ${tutorial.image} as it is now,`
      : '';
  find('#ach-pinned').textContent =
    `The class stays on commit ${tutorial.commit.slice(0, 7)}${image} until you publish another.`;
  fitRulesTo(tutorial);
  suggestNames();
  void refreshValidation();
}

function fitRulesTo({ name, solutions }: Tutorial): void {
  // Learners can start only the hub's tutorials by themselves. A copy has the same folder.
  const folder = (name: string) => name.split('/').pop();
  const isHubs = hubsTutorials.some(each => folder(each.name) === folder(name));
  controls.class_only.parentElement!.hidden = !isHubs;
  controls.class_only.checked &&= isHubs;
  // The box stays, because solutions that are published later must be held from the start.
  find('#ach-no-solutions').hidden = solutions.length > 0;
}

function drawBuild({ name, build }: Tutorial): void {
  const without = 'Run on the default image, without its packages';
  const begin = h(
    'button',
    {
      type: 'button',
      class: 'btn btn-sm btn-secondary',
      onclick: () => attempt(() => askAboutBuild('POST'))
    },
    build?.stage === 'new' ? 'Build it now' : 'Try again'
  );
  render(find('#ach-build'), [name, build], () => [
    build &&
      describeBuild(
        build,
        ['new', 'failed'].includes(build.stage) && begin,
        cannotBeHad(build) && checkbox(without, { name: 'no_packages' })
      )
  ]);
}

async function askAboutBuild(method: 'GET' | 'POST'): Promise<void> {
  const tutorial = chosenTutorial();
  if (tutorial?.build && tutorial.build.stage !== 'ready') {
    const ref = controls.ref.value.trim();
    const query = new URLSearchParams({ tutorial: tutorial.name, ref });
    tutorial.build = (await call<Tutorial>(method, `build?${query}`)).build;
    if (tutorial === chosenTutorial()) {
      drawBuild(tutorial);
    }
  }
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
  const packages = !controls.no_packages?.checked;
  if (addingTo) {
    const { tutorial, ref } = source();
    const body = { tutorial, ref, packages, ...syllabus.value };
    const added = await call<Class>(
      'POST',
      `classes/${addingTo}/tutorials`,
      body
    );
    const query = new URLSearchParams({ tutorial: added.tutorial });
    location.assign(new URL(`classes/${addingTo}?${query}`, service));
    return;
  }
  const made = await call<Class & { notes: string[] }>('POST', 'classes', {
    name: controls.name.value.trim() || controls.name.placeholder,
    ...source(),
    packages,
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
controls.ref.onchange = () =>
  (loading = isPasting() ? repository.look() : attempt(loadTutorials));
controls.roster_only.onchange = () => (hasChosenWhoJoins = true);
controls.roster.oninput = controls.roster_file.onchange = () => {
  if (!hasChosenWhoJoins) {
    controls.roster_only.checked = Boolean(
      controls.roster.value.trim() || controls.roster_file.files?.length
    );
  }
};
controls.tutorial.onchange = () => {
  // A branch of one repository means nothing in the other.
  const { found } = repository;
  controls.ref.value = isPasting() ? (found ? repository.ref : '') : loadedRef;
  offerSyllabi(false);
};
controls.syllabus.addEventListener('change', suggestNames);
form.oninput = () => showText(find('#ach-error'), null);
form.onsubmit = async event => {
  event.preventDefault();
  controls.create.disabled = true;
  await attempt(create);
  controls.create.disabled = !chosenTutorial();
};
poll(() => askAboutBuild('GET').catch(() => undefined), BUILD_POLL_MS);
loading = attempt(async () => {
  const { classes, deleted } = await call<ClassList>('GET', 'classes');
  takenNames = [...classes, ...deleted].map(each => each.name);
  await loadTutorials();
});
