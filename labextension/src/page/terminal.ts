import { JupyterFrontEnd } from '@jupyterlab/application';
import { PathExt } from '@jupyterlab/coreutils';
import { Widget } from '@lumino/widgets';

import { Command } from '../commands';

/** Add the command that shows a terminal in a lesson's folder, below the lesson. */
export function addTerminalCommand({ commands, shell }: JupyterFrontEnd): void {
  const byFolder = new Map<string, Widget>();
  commands.addCommand(Command.terminal, {
    label: 'Terminal',
    caption: "Open a terminal in this lesson's folder",
    execute: async ({ path }) => {
      const cwd = PathExt.dirname(path as string);
      let terminal = byFolder.get(cwd);
      if (!terminal || terminal.isDisposed) {
        const other = [...byFolder.values()].find(each => !each.isDisposed);
        const ref = (other ?? shell.currentWidget)?.id;
        terminal = (await commands.execute('terminal:create-new', {
          cwd
        })) as Widget;
        const mode = other ? 'tab-after' : 'split-bottom';
        shell.add(terminal, 'main', { mode, ref });
        byFolder.set(cwd, terminal);
      }
      shell.activateById(terminal.id);
    }
  });
}
