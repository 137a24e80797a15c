// The board's filter by section, and how it names a learner.
import { find, h, render } from './dom.js';
import type { Member } from './types.js';

const choice = find<HTMLSelectElement>('#ach-section');

export const nameOf = ({ name, full_name: full }: Member) => full || name;

/** Their user name and section, for a line under the name or a tooltip. */
export const particularsOf = ({ name, full_name: full, section }: Member) =>
  [full && name, section].filter(Boolean).join(' · ');

export const isInSection = ({ section }: Member) =>
  !choice.value || section === choice.value;

export const chosenSection = () => choice.value;

export function offerSections(learners: Member[], onChange: () => void): void {
  const sections = [...new Set(learners.map(each => each.section))]
    .filter(Boolean)
    .sort((a, b) => a.localeCompare(b, undefined, { numeric: true }));
  const chosen = choice.value;
  choice.hidden = !sections.length;
  choice.onchange = onChange;
  render(choice, sections, () => [
    h('option', { value: '' }, 'All sections'),
    sections.map(each => h('option', { value: each }, each))
  ]);
  choice.value = sections.includes(chosen) ? chosen : '';
}
