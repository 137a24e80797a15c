// The findings of `ach-hub doctor`, on the operator's page.
import { count, find, formatTime, h, render, showText } from './dom.js';
import type { Checks, Finding } from './operator-types.js';

const STYLES = {
  ok: 'ach-in',
  warning: 'text-bg-warning',
  untried: 'text-bg-secondary',
  failure: 'text-bg-danger'
};

export const withLevel = ({ checks }: Checks, level: Finding['level']) =>
  checks.filter(each => each.level === level);

export function drawChecks(report: Checks): void {
  const section = find('#ach-checks');
  const passed = withLevel(report, 'ok');
  const others = (['failure', 'warning', 'untried'] as const).flatMap(level =>
    withLevel(report, level)
  );
  showText(
    find('[role=status]', section),
    report.running
      ? 'Checking…'
      : `ach-hub doctor ran at ${formatTime(report.finished!)}.`
  );
  render(find('#ach-findings'), others, () => others.map(item));
  render(find('#ach-passed'), passed, () => passed.map(item));
  find('details', section).hidden = !passed.length;
  showText(find('summary', section), `${count(passed.length, 'check')} passed`);
}

function item({ check, level, message, fix }: Finding): HTMLElement {
  return h(
    'li',
    { class: 'mb-2' },
    h('span', { class: `badge me-1 ${STYLES[level]}` }, `${check}: ${level}`),
    h('span', { class: 'ach-text' }, message),
    fix && h('span', { class: 'd-block text-body-secondary ach-text' }, fix)
  );
}
