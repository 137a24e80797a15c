import { Run } from './checks';
import { Exercise } from './model';

/** One line of text below a cell. */
export interface Line {
  kind: 'right' | 'wrong' | 'plain';
  label: string;
  text: string;
}

const MARKS = { right: '✓', wrong: '✎', plain: '○' };

export function verdictLine(exercise: Exercise, isEdited = false): Line {
  const { verdict, reason, speed, waiting, outdated } = exercise;
  if (verdict === 'unchecked' && !waiting && !isEdited) {
    return { kind: 'plain', label: 'Can’t be checked.', text: reason };
  }
  if (verdict !== 'right' && verdict !== 'wrong' && (!waiting || isEdited)) {
    const text =
      verdict === 'untouched' && !isEdited
        ? 'You have not changed this cell yet.'
        : 'Run the cell to check your answer.';
    return { kind: 'plain', label: 'Exercise.', text };
  }
  if (isEdited || outdated) {
    const label = isEdited ? 'Edited.' : 'The exercise has been updated.';
    const was = verdict === 'right' ? 'was right' : 'was not right yet';
    const hint = verdict === 'wrong' ? ` ${reason}` : '';
    const text = `Run the cell to check it again. Your last run ${was}.${hint}`;
    return { kind: 'plain', label, text };
  }
  const text = [reason, speed].filter(Boolean).join(' ');
  if (verdict === 'right' || verdict === 'wrong') {
    const label = verdict === 'right' ? 'Right.' : 'Not yet.';
    return { kind: verdict, label, text };
  }
  return { kind: 'plain', label: 'Waiting for another cell.', text };
}

/** A verdict for a place other than its exercise's cell. */
export function namedLine(exercise: Exercise): Line {
  const line = verdictLine(exercise);
  return { ...line, label: `${exercise.title}: ${line.label}` };
}

/** Say how a run stands that has no verdict yet, or will have none. */
export function runLine({ state, problem = '' }: Run): Line | null {
  if (state === 'judged' || state === 'lost') {
    return null;
  }
  const label = {
    running: 'Running…',
    sending: 'Checking…',
    delayed: 'Not checked yet.',
    refused: 'Not checked.'
  }[state];
  return { kind: 'plain', label, text: problem };
}

/** Show lines at the end of a cell's node. They are no part of the notebook. */
export function show(cell: HTMLElement, lines: Line[]): void {
  const old = cell.querySelector<HTMLElement>(':scope > .ach-verdicts');
  const shown = JSON.stringify(lines);
  if ((old?.dataset.shown ?? '[]') === shown) {
    return;
  }
  old?.remove();
  if (lines.length > 0) {
    const box = element('div', 'ach-verdicts');
    box.dataset.shown = shown;
    for (const { kind, label, text } of lines) {
      const mark = element('span', 'ach-verdict-mark', MARKS[kind]);
      mark.setAttribute('aria-hidden', 'true');
      const words = element(
        'span',
        '',
        element('strong', '', ...withCode(label)),
        ' ',
        ...withCode(text)
      );
      box.append(element('p', `ach-verdict ach-verdict-${kind}`, mark, words));
    }
    cell.append(box);
  }
}

/** Make a function that has a screen reader say lines. Their cells may be out of view. */
export function announcer(): (lines: Line[]) => void {
  const log = element('div', 'ach-announcements');
  log.setAttribute('role', 'log');
  log.setAttribute('aria-label', 'Checks of exercises');
  document.body.append(log);
  return lines => {
    for (const { label, text } of lines) {
      const said = log.appendChild(
        element('p', '', ...withCode(`${label} ${text}`))
      );
      window.setTimeout(() => said.remove(), 10_000);
    }
  };
}

/** Reasons put the names of variables between backticks. */
function withCode(text: string): (Node | string)[] {
  return text
    .split(/`([^`]+)`/)
    .map((part, at) => (at % 2 ? element('code', '', part) : part));
}

function element(
  tag: string,
  className: string,
  ...children: (Node | string)[]
): HTMLElement {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}
