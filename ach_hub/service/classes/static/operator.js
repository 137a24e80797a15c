// The operator's page: the GPUs, the queue, the disk, the doctor's findings and GPU-hours.
import { call, messageOf, poll } from './api.js';
import { formatHours } from './budget-dialog.js';
import { bar } from './charts.js';
import { drawChecks, withLevel } from './checks.js';
import { count, find, formatTime, gib, h, render, showText } from './dom.js';
import { GpuCard, shortName } from './gpu-cards.js';
import { GpuHoursSection } from './gpu-hours.js';
const LIVE_MS = 2000;
const HISTORY_MS = 30_000;
const STALE_SECONDS = 60;
const hoursField = find('#ach-hours');
const cards = new Map();
const failures = new Map(); // by the job that last failed
let overview = null;
let samples = null;
let checks = null;
/** Wrap a job that loads data, so that the page is redrawn after it, or says why it is stale. */
function drawingAfter(job) {
    return async () => {
        try {
            await job();
            failures.delete(job);
        }
        catch (error) {
            failures.set(job, messageOf(error));
        }
        const [failure] = failures.values();
        showText(find('#ach-trouble'), failure ? `This page is not live. ${failure}` : overview?.driver_fault);
        if (overview) {
            draw(overview);
        }
    };
}
function draw(data) {
    const problems = problemsIn(data);
    showText(find('#ach-attention'), problems.join('\n'));
    document.title = `${problems.length ? `(${problems.length}) ` : ''}Operator`;
    const hasGpus = data.gpus.length > 0;
    find('#ach-waiting').hidden = !hasGpus && !data.queue.length;
    find('#ach-now').classList.toggle('ach-with-gpus', hasGpus);
    find('#ach-usage').hidden = !hasGpus && !gpuHours.hasRows;
    const tiles = [...(hasGpus ? gpuTiles(data) : []), ...otherTiles(data)];
    render(find('#ach-tiles'), tiles, () => tiles.map(tileLink));
    drawCards(data);
    drawQueue(data);
    render(find('#ach-storage div'), data.disk, () => diskLines(data.disk));
    if (checks) {
        drawChecks(checks);
    }
}
/** What won't clear up without the operator. */
function problemsIn(data) {
    const { gpus, queue, disk, driver_fault, gpus_read_at: readAt } = data;
    const failed = checks ? withLevel(checks, 'failure') : [];
    const obstacles = queue.flatMap(each => each.obstacle ?? []);
    const broken = driver_fault
        ? []
        : gpus.filter(each => ['faulty', 'lost'].includes(each.state));
    const stuck = gpus.filter(({ loan }) => loan?.trouble);
    return [
        data.now > readAt + STALE_SECONDS &&
            `The GPUs were last read at ${formatTime(readAt)}. Check nvidia-smi and the hub's log.`,
        ...broken.map(each => `${shortName(each.uuid)} is ${each.state}.`),
        ...stuck.map(each => `${shortName(each.uuid)}: ${each.loan.trouble}`),
        ...[...new Set(obstacles)].map(text => `${text} It holds up ${count(obstacles.filter(x => x === text).length, 'learner')}.`),
        disk.low && `The disk has only ${gib(disk.free)} GiB free.`,
        ...new Set(failed.map(each => `The check of ${each.check} has failed. See Checks.`))
    ].filter(text => text !== false);
}
function gpuTiles({ gpus, queue }) {
    const pool = gpus.filter(each => each.state !== 'excluded');
    const away = pool.map(each => each.state).filter(x => x !== 'ready');
    const free = pool.reduce((n, each) => n + each.free, 0);
    const isBlocked = queue.some(each => each.obstacle);
    return [
        {
            href: '#ach-gpus',
            label: 'GPUs in service',
            figure: `${pool.length - away.length} of ${pool.length}`,
            note: [...new Set(away)]
                .map(state => `${away.filter(x => x === state).length} ${state}`)
                .join(', ')
        },
        {
            href: '#ach-waiting',
            label: 'Waiting',
            figure: `${queue.length}`,
            note: `${count(free, 'slot')} free`,
            style: isBlocked && 'warning'
        },
        {
            href: '#ach-usage',
            label: 'GPU-hours',
            figure: formatHours(gpuHours.thisWeek ?? 0),
            note: 'this week'
        }
    ];
}
function otherTiles({ servers, backend, disk }) {
    const failed = checks ? withLevel(checks, 'failure').length : 0;
    const warned = checks ? withLevel(checks, 'warning').length : 0;
    return [
        {
            href: find('#ach-tiles').dataset.servers,
            label: 'Servers',
            figure: `${servers}`,
            note: `${backend} back end`
        },
        {
            href: '#ach-storage',
            label: 'Disk',
            figure: formatSize(disk.free),
            note: 'free',
            style: disk.low && 'danger'
        },
        {
            href: '#ach-checks',
            label: 'Checks',
            figure: !checks?.finished ? '…' : failed ? `${failed} failed` : 'Passed',
            note: warned ? count(warned, 'warning') : '',
            style: failed > 0 && 'danger'
        }
    ];
}
function tileLink({ href, label, figure, note, style }) {
    return h('a', { href, class: style && `bg-${style}-subtle` }, h('div', { class: 'small' }, label), h('strong', { class: 'fs-4 lh-sm' }, figure), h('div', { class: 'small text-body-secondary' }, note));
}
function drawCards({ gpus, measured, driver_fault }) {
    const note = driver_fault
        ? 'The GPUs are unknown until the driver works. Check nvidia-smi.'
        : !gpus.length
            ? 'This hub has no GPU, so learners work on the CPU.'
            : measured
                ? null
                : "The hub can't measure these GPUs, because its config lists or counts them. It shows who holds each.";
    showText(find('#ach-gpus-note'), note);
    find('#ach-chart-options').hidden = note !== null;
    const panels = gpus.map(gpu => {
        const card = cards.get(gpu.uuid) ?? new GpuCard(refresh);
        cards.set(gpu.uuid, card);
        card.draw(gpu, measured ? samples : null);
        return card.element;
    });
    const uuids = gpus.map(gpu => gpu.uuid);
    render(find('#ach-cards'), uuids, () => panels);
}
const who = (whose) => [
    h('strong', {}, whose.learner),
    whose.class && h('span', { class: 'text-body-secondary' }, ` ${whose.class}`)
];
function drawQueue({ queue, stopping }) {
    render(find('#ach-waiting div'), queue, () => [
        queue.length
            ? h('ol', { class: 'mb-0' }, queue.map(each => h('li', {}, who(each), ` for ${each.need}`, each.obstacle &&
                h('div', { class: 'text-danger-emphasis' }, each.obstacle), each.due && h('div', { class: 'text-body-secondary' }, each.due))))
            : 'Nobody is waiting for a GPU.'
    ]);
    find('#ach-stopping').hidden = !stopping.length;
    render(find('#ach-stopping div'), stopping, () => stopping.map(each => h('p', { class: 'mb-1' }, who(each), ` at ${formatTime(each.at)}, because ${each.cause}.`)));
}
const formatSize = (bytes) => bytes < 2 ** 40 ? `${gib(bytes)} GiB` : `${gib(bytes / 1024)} TiB`;
function diskLines({ shared, free, used, quota, largest }) {
    const about = !shared
        ? "This is the disk of the hub's state folder. Learners' work is not measured."
        : quota
            ? `Each server may use ${formatSize(quota)}.`
            : "Nothing limits a learner's use of it.";
    return [
        `${formatSize(used)} used, ${formatSize(free)} free`,
        bar(used + free, { size: used, series: 'ours' }),
        h('p', { class: 'text-body-secondary mb-1' }, about),
        largest.map(each => h('div', { class: 'd-flex justify-content-between gap-2' }, h('span', {}, who(each)), h('span', { class: 'text-nowrap' }, formatSize(each.used))))
    ];
}
const gpuHours = new GpuHoursSection(() => refreshHours());
const refresh = poll(drawingAfter(async () => {
    [overview, checks] = await Promise.all([
        call('GET', 'operator'),
        call('GET', 'operator/checks')
    ]);
    if (failures.size) {
        void refreshHours().then(refreshSamples); // The hub is back, so they need not wait.
    }
}), LIVE_MS);
const refreshHours = poll(drawingAfter(() => gpuHours.load()), HISTORY_MS);
const refreshSamples = poll(drawingAfter(async () => {
    samples = await call('GET', `operator/samples?hours=${hoursField.value}`);
}), HISTORY_MS);
hoursField.onchange = refreshSamples;
find('#ach-checks button').onclick = drawingAfter(async () => {
    checks = await call('POST', 'operator/checks');
});
