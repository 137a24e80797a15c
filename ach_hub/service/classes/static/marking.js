// The marking page, on which staff go through one lesson's hand-ins, a learner at a time.
import { call, messageOf, poll } from './api.js';
import { find, h, showText } from './dom.js';
import { MarkForm } from './mark-form.js';
import { inSection, isShown } from './mark-states.js';
const POLL_MS = 5000;
const name = find('#ach-marking').dataset.class;
const frame = find('#ach-marking iframe');
const element = find('#ach-marking form');
const error = find('#ach-error');
const previous = find('#ach-previous');
const next = find('#ach-following');
const query = new URLSearchParams(location.search);
let form;
let title = '';
/** Whom to go through. It is fixed at the start, so that one who has been marked stays in it. */
let pile = [];
let isBusy = false;
const ask = (method, route, body) => call(method, `classes/${name}/marks${route}`, body);
/** Do one thing at a time. Nothing can be typed meanwhile, because it would be lost. */
async function attempt(work) {
    if (isBusy) {
        return;
    }
    isBusy = true;
    element.ariaBusy = 'true';
    showText(error, null);
    try {
        await work();
    }
    catch (failure) {
        showText(error, messageOf(failure));
        await offerTheirs().catch(() => null);
    }
    isBusy = false;
    element.ariaBusy = null;
}
/** If someone else has saved this mark, what was typed stays until the user has decided. */
async function offerTheirs() {
    const { mark } = form;
    const theirs = await ask('GET', `/${mark.id}`);
    const choice = (label, work) => h('button', { class: 'btn btn-sm btn-secondary ms-2', onclick: () => attempt(work) }, label);
    if (theirs.revision !== mark.revision) {
        error.append(choice('Drop mine and show theirs', () => open(mark.id)), choice('Replace theirs', () => save(theirs.revision)));
    }
}
const actions = {
    openVersion: id => attempt(() => saveChanges().then(() => open(id))),
    showCell: cell => frame.contentDocument?.getElementById(`cell-${cell}`)?.scrollIntoView(),
    giveBack: () => attempt(() => act('return')),
    markAgain: () => attempt(() => act('again'))
};
async function act(route) {
    await saveChanges();
    const { id, lesson, learner, revision } = form.mark;
    if ((await ask('GET', `/${id}`)).revision !== revision) {
        throw new Error('Someone has changed this mark since you opened it.');
    }
    const { notes } = await ask('POST', `/${route}`, {
        lesson,
        learners: [learner]
    });
    draw(await ask('GET', `/${id}`));
    showText(error, notes?.join('\n'));
}
function draw(mark) {
    const focused = element.contains(document.activeElement)
        ? document.activeElement?.getAttribute('name')
        : null;
    form = new MarkForm(element, mark, actions);
    if (focused) {
        element.elements.namedItem(focused)?.focus();
    }
}
async function save(revision = form.mark.revision) {
    if (!element.reportValidity()) {
        throw new Error('It is not saved. Correct the points first.');
    }
    const body = { ...form.values, revision };
    draw(await ask('PUT', `/${form.mark.id}`, body));
    const counting = pile[place()]?.marks[0];
    if (counting) {
        counting.id = form.mark.id;
    }
}
const saveChanges = () => (form?.isChanged ? save() : Promise.resolve());
const place = () => pile.findIndex(each => each.name === form?.mark.learner);
async function open(id) {
    const [mark, page] = await Promise.all([
        ask('GET', `/${id}`),
        ask('GET', `/${id}/page`)
    ]);
    if (mark.lesson !== form?.mark.lesson) {
        await gather(mark);
    }
    await new Promise(loaded => {
        frame.onload = loaded;
        frame.srcdoc = page.html;
    });
    frame.contentDocument?.addEventListener('keydown', onKey);
    matchTheme();
    draw(mark);
    history.replaceState(null, '', `#${id}`);
    const at = place();
    const { full_name, section } = pile[at] ?? {};
    const who = full_name ? `${full_name} (${mark.learner})` : mark.learner;
    const lost = page.left_out.length && `Not kept: ${page.left_out.join('; ')}`;
    const about = ['', title, section, lost].filter((each, n) => each || !n);
    showText(find('#ach-who'), (document.title = who));
    showText(find('#ach-what'), about.join(' · '));
    showText(find('#ach-place'), at < 0 ? null : `${at + 1} of ${pile.length}`);
    previous.disabled = !pile[at - 1];
    next.disabled = !pile[at + 1];
    element.scrollTop = 0;
    form.focus();
}
async function gather({ lesson, learner }) {
    const book = await ask('GET', `?${new URLSearchParams({ lesson })}`);
    title = book.lessons[0].title;
    pile = book.learners.filter(each => each.name === learner ||
        (each.marks[0] &&
            inSection(each, query.get('section') ?? '') &&
            isShown(each.marks[0], query.get('show') ?? '')));
}
const go = (step) => attempt(async () => {
    await saveChanges();
    const other = pile[place() + step]?.marks[0];
    if (other) {
        await open(other.id);
    }
});
function onKey(event) {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        void go(event.shiftKey ? -1 : 1);
    }
}
function matchTheme() {
    const { color, backgroundColor } = getComputedStyle(document.body);
    const colorScheme = document.documentElement.dataset.bsTheme;
    const style = frame.contentDocument?.documentElement.style ?? {};
    Object.assign(style, { color, backgroundColor, colorScheme });
}
const openAddress = () => attempt(async () => {
    if (!/^#\d+$/.test(location.hash)) {
        throw new Error("Choose a hand-in on the board's Marks tab.");
    }
    await saveChanges();
    await open(+location.hash.slice(1));
});
previous.onclick = () => go(-1);
next.onclick = () => go(1);
element.onsubmit = event => {
    event.preventDefault();
    void attempt(() => save());
};
element.addEventListener('beforeinput', event => isBusy && event.preventDefault());
addEventListener('keydown', onKey);
addEventListener('hashchange', () => void openAddress());
addEventListener('beforeunload', event => {
    if (form?.isChanged) {
        event.preventDefault();
    }
});
new MutationObserver(matchTheme).observe(document.documentElement, {
    attributeFilter: ['data-bs-theme']
});
void openAddress();
poll(async () => {
    const before = form;
    if (before?.mark.is_waiting) {
        const mark = await ask('GET', `/${before.mark.id}`).catch(() => null);
        if (mark && form === before && !isBusy && !before.isChanged) {
            draw(mark);
        }
    }
}, POLL_MS);
