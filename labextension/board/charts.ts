// The charts of the operator's page.
import { formatTime, gib, h } from './dom.js';
import type { Sample, Samples } from './operator-types.js';

/** One part of a bar. `series` or `colour` says how it looks. */
interface Part {
  size: number;
  series?: string;
  colour?: string;
}

type Figure = (sample: Sample) => number | null;

/** Draw a bar whose parts add up to `total` at most. The text beside it must give its figures. */
export function bar(total: number, ...parts: Part[]): HTMLElement {
  return h(
    'div',
    { class: 'ach-bar', 'aria-hidden': 'true' },
    parts.map(({ size, series, colour }) => {
      const part = h('div', { 'data-series': series });
      part.style.width = `${(100 * size) / (total || 1)}%`;
      part.style.background = colour ?? '';
      return part;
    })
  );
}

function svg(tag: string, attributes: Record<string, string>): SVGElement {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(each => element.setAttribute(...each));
  return element;
}

/** Split samples into runs with no gap, so that a time without readings is drawn as empty. */
function unbroken(samples: Sample[], step: number): Sample[][] {
  const runs: Sample[][] = [];
  samples.forEach((sample, n) =>
    n && sample.time - samples[n - 1].time <= step
      ? runs[runs.length - 1].push(sample)
      : runs.push([sample])
  );
  return runs;
}

function describe(memory: number | null, load: number | null): string[] {
  return [
    ...(memory === null ? [] : [`${gib(memory)} GiB`]),
    ...(load === null ? [] : [`${Math.round(load)}% load`])
  ];
}

/** Draw a GPU's memory as areas and its load as a line. The caption follows the pointer. */
export function historyChart(
  samples: Sample[],
  { from, to, step }: Samples,
  totalMemory: number | null
): Node[] {
  const x = (time: number) => (100 * (time - from)) / (to - from);
  const path = (series: string, figure: Figure, top: number) => {
    const y = (sample: Sample) => 100 - (98 * figure(sample)!) / top;
    const known = samples.filter(each => figure(each) !== null);
    const shapes = unbroken(known, step).map(run => {
      const last = run[run.length - 1];
      const [left, right] = [x(run[0].time), x(last.time + step)];
      const middles = run.map(each => `${x(each.time + step / 2)},${y(each)}`);
      const line = `${left},${y(run[0])} ${middles.join(' ')} ${right},${y(last)}`;
      return series === 'load'
        ? `M${line}`
        : `M${left},100 ${line} ${right},100Z`;
    });
    return svg('path', { 'data-series': series, d: shapes.join('') });
  };
  const figures = (figure: Figure) => samples.flatMap(s => figure(s) ?? []);
  const [sizes, loads] = [figures(s => s.memory), figures(s => s.load)];
  const summary = describe(
    sizes.length ? Math.max(...sizes) : null,
    loads.length ? loads.reduce((a, b) => a + b) / loads.length : null
  ).map(text => `${text.endsWith('GiB') ? 'peak' : 'mean'} ${text}`);
  const atRest = summary.join(', ') || 'No readings yet';
  const chart = svg('svg', {
    class: 'ach-chart',
    viewBox: '0 0 100 100',
    preserveAspectRatio: 'none',
    role: 'img',
    'aria-label': `Since ${formatTime(from)}: ${atRest}`
  });
  if (totalMemory) {
    // All memory is drawn first, and then the part of it that is not ours.
    const foreign = path('foreign', s => s.foreign || null, totalMemory);
    foreign.style.fillOpacity = '1';
    chart.append(
      path('ours', s => s.memory, totalMemory),
      foreign
    );
  }
  chart.append(path('load', s => s.load, 100));

  const caption = h(
    'div',
    { class: 'text-body-secondary text-end', 'aria-hidden': 'true' },
    atRest
  );
  chart.onpointerleave = () => (caption.textContent = atRest);
  chart.onpointermove = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    const time = from + ((to - from) * (clientX - left)) / width;
    const sample = samples.find(s => s.time <= time && time < s.time + step);
    const read = sample ? describe(sample.memory, sample.load) : ['no reading'];
    caption.textContent = `${formatTime(time)}: ${read.join(', ')}`;
  };
  return [chart, caption];
}
