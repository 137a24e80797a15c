import { JupyterFrontEnd } from '@jupyterlab/application';
import { ILauncher } from '@jupyterlab/launcher';
import { IFrame } from '@jupyterlab/ui-components';

import { serverUrl, Tool } from './api';
import { Command } from './commands';
import { ncuIcon, nsysIcon } from './icons';

const TOOLS = {
  nsys: { label: 'Nsight Systems', icon: nsysIcon },
  ncu: { label: 'Nsight Compute', icon: ncuIcon }
};

export function addStreamers(
  app: JupyterFrontEnd,
  launcher: ILauncher | null,
  tools: Tool[]
): void {
  const tabs = new Map<Tool, IFrame>();
  app.commands.addCommand(Command.streamer, {
    label: args => TOOLS[args.tool as Tool]?.label ?? 'Nsight',
    icon: args => TOOLS[args.tool as Tool]?.icon,
    execute: args => {
      const tool = args.tool as Tool;
      let tab = tabs.get(tool);
      if (!tab || tab.isDisposed) {
        tabs.set(tool, (tab = createTab(tool)));
      }
      if (!tab.isAttached) {
        app.shell.add(tab, 'main');
      }
      app.shell.activateById(tab.id);
    }
  });
  tools.forEach((tool, rank) =>
    launcher?.add({
      command: Command.streamer,
      args: { tool },
      category: 'Other',
      rank
    })
  );
}

function createTab(tool: Tool): IFrame {
  const tab = new IFrame({
    sandbox: [
      'allow-same-origin',
      'allow-scripts',
      'allow-forms',
      'allow-pointer-lock',
      'allow-modals'
    ]
  });
  tab.id = `ach-streamer-${tool}`;
  tab.title.label = TOOLS[tool].label;
  tab.title.icon = TOOLS[tool].icon;
  tab.title.closable = true;
  tab.node.querySelector('iframe')?.setAttribute('title', TOOLS[tool].label);
  tab.url = serverUrl(`${tool}/`);
  return tab;
}
