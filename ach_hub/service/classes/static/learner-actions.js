// What an instructor does for everyone, or for the learners that they have selected.
import { service } from './api.js';
import { describeBuild } from './build.js';
import { openDialog, sideButton } from './dialog.js';
import { checkbox, commitOnEnter, count, field, find, h, setChildren, showText } from './dom.js';
import { exportLink } from './roster-dialog.js';
import { nameOf, particularsOf } from './sections.js';
import { describeProgress, STATES } from './summaries.js';
function message(board) {
    const { learners } = board;
    openDialog({
        title: `Message to ${board.audience}`,
        body: field('Message', { name: 'text', rows: 3, required: true, maxlength: 2000 }, 'textarea'),
        confirm: 'Send',
        submit: ({ text }) => board.call('POST', '/messages', { text: text.value, learners })
    });
}
function publish(board) {
    const { learners, data } = board;
    const preview = h('div', { role: 'status' });
    let shown = null;
    async function previewChanges() {
        const ref = dialog.controls.ref.value.trim();
        shown = null;
        preview.replaceChildren(h('p', {}, 'Looking for changes…'));
        const found = await board
            .call('GET', `/changes?${new URLSearchParams({ ref })}`)
            .catch(error => {
            preview.replaceChildren();
            throw error;
        });
        if (ref === dialog.controls.ref.value.trim()) {
            shown = { ref, commit: found.commit, build: Boolean(found.build) };
            setChildren(preview, describeChanges(found, board));
        }
    }
    const dialog = openDialog({
        title: `Publish to ${board.audience}`,
        body: [
            field('Branch, tag or commit', {
                name: 'ref',
                value: data.ref,
                placeholder: data.ref ?? (data.repository ? 'As in its address' : "The hub's own"),
                onkeydown: commitOnEnter,
                onchange: () => dialog.attempt(previewChanges)
            }),
            preview
        ],
        confirm: 'Publish',
        submit({ ref, image }) {
            if (shown?.ref !== ref.value.trim()) {
                throw new Error('Look at what changes first.');
            }
            const body = { ref: shown.ref || null, commit: shown.commit, learners };
            const publishing = board.call('POST', '/publish', {
                ...body,
                image: Boolean(image?.checked)
            });
            // It is refused until the image is built. It begins that build.
            return publishing.catch(error => {
                if (image?.checked && shown?.build) {
                    void followBuild();
                }
                throw error;
            });
        }
    });
    async function followBuild() {
        const followed = shown;
        while (dialog.form.isConnected && followed && followed === shown) {
            const query = new URLSearchParams({ ref: followed.ref });
            const { build } = await board.call('GET', `/changes?${query}`);
            if (build) {
                preview.querySelector('.ach-build')?.replaceWith(describeBuild(build));
            }
            if (!build || !['waiting', 'building'].includes(build.stage)) {
                return dialog.attempt(async () => { }); // The refusal is out of date.
            }
            await new Promise(resolve => setTimeout(resolve, 2000));
        }
    }
    void dialog.attempt(previewChanges);
}
function describeChanges(found, board) {
    const file = ({ path, kind, lesson, opened_by: opened }) => h('li', { title: path }, h('strong', {}, lesson ?? path.split('/').slice(-2).join('/')), ` ${kind}`, opened > 0 && `, and opened by ${count(opened, 'learner')}`);
    const isOther = found.image !== board.data.image.name;
    return [
        h('p', {}, found.commit === found.from
            ? `The class is on ${found.commit.slice(0, 7)} already.`
            : `From ${found.from.slice(0, 7)} to ${found.commit.slice(0, 7)}. It arrives by itself, and everyone's work is kept.`),
        ...found.warnings.map(text => h('p', { class: 'alert alert-warning py-2' }, text)),
        isOther && found.build && describeBuild(found.build),
        found.commits.length > 0 && h('h3', { class: 'h6' }, 'Commits'),
        found.commits.length > 0 &&
            h('ul', { class: 'small' }, found.commits.map(each => h('li', {}, each.subject))),
        found.files.length > 0 && h('h3', { class: 'h6' }, 'Files'),
        found.files.length > 0 &&
            h('ul', { class: 'small' }, found.files.map(file), found.more_files > 0 && h('li', {}, `and ${found.more_files} more`)),
        (board.hasImages || (found.build && isOther)) &&
            checkbox(found.build
                ? 'Take its image too, with its packages, for later starts.'
                : isOther
                    ? `This commit names another image, ${found.image}. Take it too, for later starts.`
                    : `Take the newest ${found.image} too, for later starts.`, { name: 'image' })
    ];
}
function rollBack(board) {
    const { learners } = board;
    const choice = (value, label, checked) => checkbox(label, { type: 'radio', name: 'what', value, checked });
    openDialog({
        title: `Roll back for ${board.audience}`,
        body: [
            h('p', {}, 'Go back to what was published before. Work is kept.'),
            choice('content', 'The lessons. They change at once.', true),
            (board.hasImages || board.data.images.length > 1) &&
                choice('image', 'The image. It changes when a server next starts.', false)
        ],
        confirm: 'Roll back',
        submit: ({ what }) => board.call('POST', '/roll-back', { what: what.value, learners })
    });
}
function solutions(board) {
    const { learners, data } = board;
    const chosen = data.learners.filter(each => learners?.includes(each.name));
    const lessons = data.lessons.filter(each => each.solution);
    const isGiven = ({ held, path }) => !held ||
        (chosen.length > 0 && chosen.every(each => each.released.includes(path)));
    const boxes = lessons.map(lesson => checkbox(lesson.title, {
        checked: isGiven(lesson),
        disabled: Boolean(learners) && !lesson.held
    }));
    openDialog({
        title: `Solutions for ${board.audience}`,
        body: [
            h('p', {}, lessons.length
                ? "Tick those to give out. One that you take back leaves their files, but not Git's history."
                : 'No lesson of this class has a solution.'),
            ...boxes
        ],
        confirm: 'Apply',
        async submit() {
            for (const released of [true, false]) {
                const changed = lessons.filter((lesson, n) => find('input', boxes[n]).checked === released &&
                    isGiven(lesson) !== released);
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
export function releaseSolution(board, lesson) {
    openDialog({
        title: 'Release the solution?',
        body: h('p', {}, `Everyone gets the solution of ${lesson.title}.`),
        confirm: 'Release',
        submit: () => board.call('POST', '/solutions', { lessons: [lesson.path] })
    });
}
/** Make an action that asks for confirmation, and then posts the selected learners to `route`. */
const confirmed = (verb, route, text, danger = false) => (board) => {
    const { learners } = board;
    openDialog({
        title: `${verb} ${board.audience}?`,
        body: h('p', {}, text),
        confirm: verb,
        danger,
        submit: () => board.call('POST', route, { learners })
    });
};
const KEPT = 'Files are kept, with the edits in open tabs. Variables are not.';
const start = confirmed('Start', '/start', 'Servers start, and take their GPUs or queue.');
const restart = confirmed('Restart', '/restart', `${KEPT} A restart joins the back of the GPU queue, if there is one.`, true);
const stop = confirmed('Stop', '/stop', `${KEPT} The link starts a server again.`, true);
const remove = confirmed('Remove', '/remove', "Their servers stop, their slips end, and they can't rejoin until you take them back under Roster. Their work is kept.", true);
const lowerHands = (board) => board.call('POST', '/lower-hands', { learners: board.learners });
/** The board's buttons that act on the selected learners, or on everyone if none is selected. */
export const FOR_SELECTED = {
    message,
    publish,
    rollBack,
    solutions,
    start,
    restart,
    stop,
    remove,
    lowerHands
};
export const visitNotice = (name) => `${name} can see that you have access. It lasts an hour, or until you press Done. ` +
    'If you both edit one notebook, one of you will be asked before overwriting the other.';
/** Begin a visit, and return the address of its page. */
export async function beginVisit(board, name, at) {
    const route = `/visits/${encodeURIComponent(name)}`;
    return (await board.call('POST', route, at)).url;
}
export async function help(board, name, at) {
    offerVisit(name, await beginVisit(board, name, at));
}
export function offerVisit(name, url) {
    const dialog = openDialog({
        title: `Help ${name}`,
        body: [
            h('p', {}, visitNotice(name)),
            h('a', {
                class: 'btn btn-primary',
                href: url,
                target: '_blank',
                autofocus: true,
                onclick: () => dialog.close()
            }, 'Open their server')
        ]
    });
}
export const endHelp = (board, name) => board.call('DELETE', `/visits/${encodeURIComponent(name)}`);
export function details(board, name) {
    const learner = board.data.learners.find(each => each.name === name);
    const user = encodeURIComponent(name);
    const password = h('p', {
        class: 'alert alert-info mt-3',
        role: 'status',
        hidden: true
    });
    const reset = async () => {
        const login = await board.call('POST', `/logins/${user}`);
        showText(password, `They are logged out everywhere. Their password is now ${login.password}`);
    };
    const dialog = openDialog({
        title: nameOf(learner),
        body: [
            h('p', { class: 'text-body-secondary' }, particularsOf(learner)),
            h('p', {}, STATES[learner.state].label, learner.image && `, with the image ${learner.image}`),
            learner.detail &&
                h('pre', { class: 'border rounded p-2 ach-text' }, learner.detail),
            learner.held_by.length > 0 &&
                h('p', {}, `Solutions are also held from them by: ${learner.held_by.join(', ')}.`),
            ...learner.gpus.map(gpu => h('p', {}, `${gpu.name} (${gpu.uuid}). `, gpu.warning)),
            h('ol', {}, board.data.lessons.map(({ path, title }) => h('li', {}, h('strong', {}, `${title}: `), describeProgress(learner.progress[path])))),
            h('a', {
                class: 'btn btn-outline-secondary me-2',
                href: new URL(`api/classes/${board.name}/work.zip?learner=${user}`, service)
            }, 'Download their work'),
            board.data.is_owner && exportLink(board, name),
            board.hasLogins &&
                board.data.is_owner &&
                sideButton('Reset their password', () => dialog.attempt(reset)),
            password
        ]
    });
}
