import { ILabShell } from '@jupyterlab/application';
import { Cell, isCodeCellModel } from '@jupyterlab/cells';
import { Notebook, NotebookActions, NotebookPanel } from '@jupyterlab/notebook';

import { ApiError, request, Status } from './api';
import { Course, isNotebook } from './course';
import { digest } from './digest';

interface Step {
  path: string;
  cells: number;
  cell?: number;
  error?: string;
  /** By this, the hub follows cells as they are added, moved and edited. */
  layout?: string;
}

const BATCH_MS = 1500;
const RETRY_MS = 10_000;
const MAX_SEARCHED = 100_000;
const COMMAND_ERROR = /: (fatal )?error:|: (command )?not found$|^==ERROR==/;
const COLOURS = new RegExp(`${String.fromCharCode(27)}\\[[\\d;]*[mK]`, 'g');
// The hub's limits.
const MAX_STEPS = 200;
const MAX_CELLS = 2000;
const MAX_ERROR = 300;

/** Tells the class which lessons are opened, which cells are run, and their errors: no code. */
export function reportProgress(shell: ILabShell, course: Course): void {
  const steps: Step[] = [];
  let timer: number | null = null;

  async function send(): Promise<void> {
    const batch = steps.slice(0, MAX_STEPS);
    let wait = BATCH_MS;
    try {
      const status = await request<Status>('POST', 'progress', {
        steps: batch.map(withoutRepeatedLayout)
      });
      steps.splice(0, batch.length);
      course.set({ class: status.class });
    } catch (error) {
      const status = error instanceof ApiError ? error.status : 503;
      if (status < 500 && status !== 429) {
        steps.splice(0, batch.length); // They would be refused again.
      }
      wait = RETRY_MS;
    }
    timer = steps.length ? window.setTimeout(() => void send(), wait) : null;
  }

  function report(panel: NotebookPanel, cell?: Cell, error?: string): void {
    const { path } = panel.context;
    const cells = codeCells(panel.content);
    const place = cell && cells.indexOf(cell);
    // The hub passes over notebooks that are no lessons.
    if (place !== -1) {
      const layout = cells
        .map(({ model }) => [model.id, model.sharedModel.getSource()])
        .map(parts => parts.map(digest).join(':'))
        .join(' ');
      add({ path, cells: cells.length, cell: place, error, layout });
    }
  }

  function add(step: Step): void {
    if (steps.length < 10 * MAX_STEPS) {
      steps.push(step);
      timer ??= window.setTimeout(() => void send(), BATCH_MS);
    }
  }

  function reportCurrent(): void {
    const panel = shell.currentWidget;
    if (panel instanceof NotebookPanel) {
      void panel.context.ready.then(() => report(panel));
      panel.context.saveState.connect(reportSave, panel);
    } else {
      const lesson = course.lessonAt(course.currentPath);
      if (lesson && !isNotebook(lesson)) {
        add({ path: lesson.path, cells: 0 });
      }
    }
  }

  /** Report the layout at each save: once reopened, an edited cell may be known only by its text. */
  function reportSave(this: NotebookPanel, _: unknown, state: string): void {
    if (state === 'completed') {
      report(this);
    }
  }

  shell.currentChanged.connect(reportCurrent);
  reportCurrent();
  NotebookActions.executed.connect((_, { notebook, cell, success, error }) => {
    // After an error, the cells that were waiting fail with no error of their own.
    if (
      notebook.parent instanceof NotebookPanel &&
      (success || error?.errorName)
    ) {
      const text = success
        ? commandError(cell)
        : `${error?.errorName}: ${error?.errorValue}`;
      report(notebook.parent, cell, text && shortened(text));
    }
  });
}

function withoutRepeatedLayout(step: Step, index: number, all: Step[]): Step {
  const { path, layout } = all[index - 1] ?? {};
  const isSame = path === step.path && layout === step.layout;
  return isSame ? { ...step, layout: undefined } : step;
}

function codeCells(notebook: Notebook): Cell[] {
  return notebook.widgets
    .filter(
      ({ model }) =>
        model.type === 'code' && model.sharedModel.getSource().trim()
    )
    .slice(0, MAX_CELLS);
}

/** Find a failed shell command in a cell's output. Jupyter counts such a cell as a success. */
function commandError({ model }: Cell): string | undefined {
  if (
    !isCodeCellModel(model) ||
    !/^\s*(!|%%(ba)?sh)/m.test(model.sharedModel.getSource())
  ) {
    return undefined;
  }
  const printed = model.outputs
    .toJSON()
    .flatMap(output =>
      output.output_type === 'stream' ? (output.text as string | string[]) : []
    );
  return printed
    .join('')
    .slice(0, MAX_SEARCHED)
    .replace(COLOURS, '')
    .split(/[\r\n]/)
    .find(line => COMMAND_ERROR.test(line));
}

function shortened(text: string): string {
  const [line] = text.slice(0, MAX_ERROR).split('\n');
  return line.replace(/[\ud800-\udfff]/gu, '?'); // half a character
}
