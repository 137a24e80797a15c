import { JupyterFrontEnd } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { CodeCell } from '@jupyterlab/cells';
import { PageConfig } from '@jupyterlab/coreutils';
import { NotebookActions, NotebookPanel } from '@jupyterlab/notebook';
import { Widget } from '@lumino/widgets';

import { Command } from '../commands';
import { Course } from '../course';
import { Checks } from './checks';
import { announcer, namedLine, runLine } from './lines';
import { isOpen } from './model';
import { CheckedNotebook } from './notebook';
import { observe } from './observing';

// Read at once, because Lab rewrites its address as it starts.
const LINKED = new URLSearchParams(location.search).get('ach-exercise');
const LINKED_PATH = PageConfig.getOption('treePath');

/** Goes to an exercise of a lesson: the one with that id, or else the next that is open. */
export type OpenExercise = (path: string, id?: string) => Promise<void>;

/** Checks a class's exercises as their cells run, and shows the verdicts. */
export function checkExercises(
  app: JupyterFrontEnd,
  course: Course
): OpenExercise {
  const announce = announcer();
  const checks = new Checks(course, run => {
    const own = run.place.extra ? '' : run.place.exercise;
    const problem = runLine(run);
    const judged = (course.exercises[run.path] ?? []).filter(
      ({ id }) => id === own || run.changed?.includes(id)
    );
    announce(problem ? (own ? [problem] : []) : judged.map(namedLine));
  });
  const views = new WeakMap<Widget, CheckedNotebook>();
  const add = (panel: Widget) => {
    if (panel instanceof NotebookPanel && !views.has(panel)) {
      views.set(panel, new CheckedNotebook(panel, course, checks));
    }
  };
  Array.from(app.shell.widgets('main')).forEach(add);
  app.docRegistry.addWidgetExtension('Notebook', {
    createNew: add
  });

  NotebookActions.executionScheduled.connect((_, { notebook, cell }) => {
    const panel = notebook.parent;
    if (!(panel instanceof NotebookPanel && cell instanceof CodeCell)) {
      return;
    }
    const place = views.get(panel)?.placeOf(cell);
    const kernel = panel.sessionContext.session?.kernel;
    const source = cell.model.sharedModel.getSource();
    // Lab sends no empty cell, so the arming would fall on the next one.
    if (place && kernel && source.trim() && !course.session?.visiting) {
      const spec =
        app.serviceManager.kernelspecs.specs?.kernelspecs[kernel.name];
      const isPython = spec?.language.toLowerCase() === 'python';
      const { path } = panel.context;
      void checks.follow(
        { path, cellId: cell.model.id, place, source, state: 'running' },
        observe(cell, kernel, isPython ? place.arming : null)
      );
    }
  });

  const open: OpenExercise = async (path, id) => {
    const panel = (await app.commands.execute(Command.open, {
      path
    })) as Widget;
    const view = views.get(panel);
    if (view && panel instanceof NotebookPanel) {
      const wanted = id ? [id] : nextOpen(course, panel, view);
      for (const each of wanted) {
        if (await view.reveal(each)) {
          return;
        }
      }
      Notification.info(
        wanted.length
          ? 'That exercise’s cell is not in this notebook. It may have been deleted.'
          : 'This lesson has no open exercise.',
        { autoClose: 8000 }
      );
    }
  };
  if (LINKED && LINKED_PATH) {
    void Promise.all([app.restored, checks.loaded]).then(() =>
      open(LINKED_PATH, LINKED)
    );
  }
  return open;
}

/** List the open exercises, beginning after the selected cell and going round. */
function nextOpen(
  course: Course,
  { content, context }: NotebookPanel,
  view: CheckedNotebook
): string[] {
  const open = (course.exercises[context.path] ?? []).filter(isOpen);
  const passed = content.widgets
    .slice(0, content.activeCellIndex + 1)
    .map(cell => view.placeOf(cell)?.exercise);
  const ids = open.map(({ id }) => id);
  return [
    ...ids.filter(id => !passed.includes(id)),
    ...ids.filter(id => passed.includes(id))
  ];
}
