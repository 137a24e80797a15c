import { call, service } from './api.js';
import { byId, commitOnEnter, h, say } from './dom.js';
import { rules, SyllabusField } from './fields.js';
import { RosterField } from './roster.js';
import { watchValidation } from './validation.js';

const form = byId('ach-new');
const controls = form.elements;
const wanted = new URLSearchParams(location.search); // from the spawn page
const syllabus = new SyllabusField(form, source, attempt);
const roster = new RosterField(form, 'roster-preview');
let tutorials = [];
let taken = [];
let loading;
let hasChosenWhoJoins = false;
const lookAtValidation = watchValidation(byId('ach-validation'), () => {
  const tutorial = tutorials[controls.tutorial.selectedIndex];
  const ref = controls.ref.value.trim();
  const gpus = controls.gpus.value;
  return (
    tutorial && {
      route: `validations?${new URLSearchParams({ tutorial: tutorial.name, ref, gpus })}`,
      commit: tutorial.commit,
      notebooks: taught(tutorial)
        .map(each => each.validated)
        .filter(Boolean),
      wish: () => ({
        tutorial: tutorial.name,
        ref: ref || null,
        gpus: rules(controls).gpus,
        ...syllabus.value
      })
    }
  );
});

function taught(tutorial) {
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

async function attempt(work) {
  say(byId('ach-error'), null);
  try {
    await work();
  } catch (error) {
    say(byId('ach-error'), error.message);
    byId('ach-error').scrollIntoView({ block: 'nearest' });
  }
}

async function load() {
  const ref = controls.ref.value.trim();
  const chosen = controls.tutorial.value || wanted.get('tutorial');
  const found = await call('GET', `tutorials?${new URLSearchParams({ ref })}`);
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
  offer(controls.tutorial.value === chosen);
  controls.create.disabled = false;
}

function offer(asBefore) {
  const tutorial = tutorials[controls.tutorial.selectedIndex];
  const before = syllabus.tutorial
    ? controls.syllabus.value
    : wanted.get('syllabus');
  const lessons = asBefore ? syllabus.ticked : null;
  syllabus.offer(tutorial, (asBefore ? before : null) ?? '/first', lessons);
  const image =
    'images' in byId('ach-pinned').dataset
      ? `, and on ${tutorial.image} as it is now,`
      : '';
  byId('ach-pinned').textContent =
    `The class stays on commit ${tutorial.commit.slice(0, 7)}${image} until you publish another.`;
  suggest();
  lookAtValidation();
}

function suggest() {
  const day = new Date().toLocaleDateString('en', {
    month: 'short',
    day: 'numeric'
  });
  const stem = `${controls.tutorial.value.split('/').pop().slice(0, 40)} ${day}`
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .replace(/^-/, '');
  let name = stem;
  for (let n = 2; taken.includes(name); n++) {
    name = `${stem}-${n}`;
  }
  controls.name.placeholder = name;
  controls.title.placeholder = syllabus.title;
}

async function create() {
  await loading;
  const made = await call('POST', 'classes', {
    name: controls.name.value.trim() || controls.name.placeholder,
    ...source(),
    ...syllabus.value,
    ...rules(controls),
    ...(hasChosenWhoJoins ? {} : { roster_only: null }),
    ...(await roster.value())
  });
  sessionStorage.setItem('ach-notes', made.notes.join('\n'));
  location.assign(new URL(`classes/${made.name}`, service));
}

controls.gpus.value = wanted.get('gpus') ?? '';
controls.exclusive.checked = wanted.has('exclusive');
controls.ref.onkeydown = commitOnEnter;
controls.ref.onchange = () => (loading = attempt(load));
controls.roster_only.onchange = () => (hasChosenWhoJoins = true);
controls.roster.oninput = controls.roster_file.onchange = () => {
  if (!hasChosenWhoJoins) {
    controls.roster_only.checked = Boolean(
      controls.roster.value.trim() || controls.roster_file.files.length
    );
  }
};
controls.tutorial.onchange = () => offer(false);
controls.syllabus.addEventListener('change', suggest);
form.oninput = () => say(byId('ach-error'), null);
form.onsubmit = async event => {
  event.preventDefault();
  controls.create.disabled = true;
  await attempt(create);
  controls.create.disabled = false;
};
loading = attempt(async () => {
  const { classes, deleted } = await call('GET', 'classes');
  taken = [...classes, ...deleted].map(each => each.name);
  await load();
});
