import {
  ILabShell,
  ILayoutRestorer,
  JupyterFrontEnd,
  JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { ICommandPalette, showErrorMessage } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { ILauncher } from '@jupyterlab/launcher';
import { ReadonlyPartialJSONObject } from '@lumino/coreutils';
import { Widget } from '@lumino/widgets';

import { Backup, download, request, serverUrl, Status } from './api';
import { announceEvents } from './classroom';
import { CATEGORY, Command } from './commands';
import { Course } from './course';
import { cudaPlugin } from './cuda';
import { handIn, watchDeadlines } from './dates';
import { chooseBackup, confirm, showReport } from './dialogs';
import { OpenDocuments } from './documents';
import { checkExercises } from './exercises';
import { spawnUrl } from './hub';
import { spareKernels } from './kernels';
import { addNsight } from './nsight';
import { openingPlugin } from './opening';
import {
  forgetReset,
  resetPackages,
  undoReset,
  watchPackages
} from './packages';
import { pagePlugin } from './page';
import { createPanel } from './panel';
import { keepPlace } from './place';
import { reportProgress } from './progress';
import { watchStatus } from './status';
import { tabPlugin, watchServer } from './tab';
import { leaveUnchanged } from './unchanged';
import { Updates } from './updates';

type Add = (
  id: string,
  label: string,
  execute: (args: ReadonlyPartialJSONObject) => unknown
) => void;

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'ach-hub:plugin',
  description: 'The syllabus panel, lesson updates and Nsight tabs.',
  autoStart: true,
  requires: [ILabShell, IDocumentManager],
  optional: [ILauncher, ICommandPalette, ILayoutRestorer],
  activate
};
export default [plugin, tabPlugin, cudaPlugin, pagePlugin, openingPlugin];

async function activate(
  app: JupyterFrontEnd,
  shell: ILabShell,
  manager: IDocumentManager,
  launcher: ILauncher | null,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null
): Promise<void> {
  spareKernels(app);
  leaveUnchanged(app);
  // The first notebook asks for these, and the server takes a second over it. It is idle now.
  app.serviceManager.nbconvert.getExportFormats(false).catch(() => null);
  const course = new Course();
  const panel = createPanel(
    course,
    (command, args) => void app.commands.execute(command, args)
  );
  shell.add(panel, 'left', { rank: 50 });
  placePanel(app, shell, panel.id);
  let lastDocument: Widget | null = null;
  shell.currentChanged.connect((_, { newValue }) => {
    const context = newValue && manager.contextForWidget(newValue);
    lastDocument = context ? newValue : lastDocument;
    course.set({ currentPath: context?.path ?? null });
  });
  app.commands.addCommand(Command.open, {
    // Next to the last document: Lab would put it next to the terminal below, if that is in use.
    execute: ({ path }) =>
      app.commands.execute(Command.openWith, {
        path,
        options: lastDocument?.isAttached ? { ref: lastDocument.id } : {}
      })
  });

  const session = await course.load().catch((error: Error) => {
    course.set({
      error: `The syllabus did not load: ${error.message}. Reload the page.`
    });
  });
  if (!session) {
    return;
  }
  const add: Add = (id, label, execute) => {
    app.commands.addCommand(id, {
      label,
      execute: async args => {
        try {
          await execute(args);
        } catch (error) {
          await showErrorMessage(label, error as Error);
        }
      }
    });
    if (id !== Command.choose && id !== Command.freeGpu) {
      palette?.addItem({ command: id, category: CATEGORY });
    }
  };
  const documents = new OpenDocuments(app, manager);
  if (!session.visiting) {
    await watchServer(course, session, documents);
  }
  const updates = new Updates(app, course, documents, session.revision);
  addLessonCommands(add, course, app);
  keepPlace(shell, course);
  if (!session.visiting) {
    add(Command.changeTutorial, 'Change Tutorial', async () => {
      if (course.hasServer) {
        await updates.saveAll();
      }
      location.assign(spawnUrl());
    });
  }
  addWorkCommands(add, course, updates);
  add(Command.resetPackages, 'Reset My Packages', () => resetPackages(course));
  add(Command.undoReset, 'Undo the Reset of My Packages', () =>
    undoReset(course)
  );
  add(Command.forgetReset, 'Delete My Old Packages', () => forgetReset(course));
  add(Command.freeGpu, 'Free GPU Memory', async ({ id }) => {
    const route = `gpu-holders/${id as string}`;
    const { gpus } = await request<Status>('DELETE', route);
    course.set({ gpus });
    await app.serviceManager.sessions.refreshRunning();
  });
  addNsight(app, course, launcher, restorer);
  updates.watch();
  watchStatus(course, () => {
    shell.activateById(panel.id);
    panel.node.querySelector('#ach-gpus')?.scrollIntoView();
  });
  watchPackages(course, panel.node);
  if (session.class) {
    add(Command.hand, 'Raise or Lower My Hand', async () => {
      const raised = !course.class?.hand;
      const status = await request<Status>('PUT', 'hand', { raised });
      course.set({ class: status.class });
    });
    const openExercise = checkExercises(app, course);
    add(
      Command.exercise,
      'Next Exercise',
      ({ path = course.lesson?.path }) => path && openExercise(path as string)
    );
    if (!session.visiting) {
      add(Command.handIn, 'Hand In This Lesson', async args => {
        await updates.saveAll();
        await handIn(
          course,
          (args.path ?? course.lesson?.path) as string | undefined
        );
      });
      watchDeadlines(course, () => updates.saveAll());
      announceEvents(course);
      reportProgress(shell, course);
    }
  }
}

/** Collapse the panel in a narrow window, where it would leave the lesson no room. */
function placePanel(app: JupyterFrontEnd, shell: ILabShell, id: string): void {
  const narrow = window.matchMedia('(max-width: 699px)');
  let wasOpen = true;
  void app.restored.then(() => {
    shell.activateById(id);
    const follow = () => {
      if (narrow.matches) {
        wasOpen = !shell.leftCollapsed;
        shell.collapseLeft();
      } else if (wasOpen) {
        shell.expandLeft();
      }
    };
    narrow.addEventListener('change', follow);
    follow();
  });
  shell.currentChanged.connect((_, { newValue }) => {
    if (newValue && narrow.matches) {
      shell.collapseLeft();
    }
  });
}

function addLessonCommands(
  add: Add,
  course: Course,
  { commands }: JupyterFrontEnd
): void {
  const open = (path?: string) =>
    path && commands.execute(Command.open, { path });
  add(Command.next, 'Next Lesson', () => open(course.neighbour(1)?.path));
  add(Command.previous, 'Previous Lesson', () =>
    open(course.neighbour(-1)?.path)
  );
  add(Command.choose, 'Change Syllabus', async ({ name }) => {
    await open((await course.choose(name as string | null)).landing);
  });
}

function addWorkCommands(add: Add, course: Course, updates: Updates): void {
  const safe = 'Your version is kept: get it back under Backups.';
  const restore = async (path: string | null) =>
    showReport(
      'Originals restored',
      await updates.rewrite('Restoring…', 'restore', { path })
    );

  add(Command.update, 'Update the Lessons', async () => {
    await showReport(
      'The lessons are up to date',
      await updates.rewrite('Updating…', 'sync')
    );
  });
  add(Command.restore, 'Restore the Original of This File', async () => {
    const path = course.currentPath;
    if (
      path &&
      (await confirm(`Restore the original ${PathExt.basename(path)}?`, safe))
    ) {
      await restore(path);
    }
  });
  add(Command.restoreAll, 'Restore All Originals', async () => {
    if (
      await confirm(
        'Restore every file of the course?',
        `Files that you made stay. ${safe}`
      )
    ) {
      await restore(null);
    }
  });
  add(Command.backups, 'Backups', async () => {
    const id = await chooseBackup(await request<Backup[]>('GET', 'backups'));
    if (id) {
      await showReport(
        'Backup put back',
        await updates.rewrite('Putting back…', `backups/${id}`)
      );
    }
  });
  add(Command.download, 'Download My Work', async () => {
    await updates.saveAll();
    download(serverUrl('ach/work.zip'));
  });
}
