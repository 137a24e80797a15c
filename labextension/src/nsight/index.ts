import { ILayoutRestorer, JupyterFrontEnd } from '@jupyterlab/application';
import { WidgetTracker } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';
import { Poll } from '@lumino/polling';

import { download, Profile, request, Tool } from '../api';
import { Command } from '../commands';
import { Course } from '../course';
import { openReportsWith } from './files';
import { NsightTab } from './tab';
import { TOOLS } from './tools';

const REPORTS_POLL_MS = 8000;

export function addNsight(
  app: JupyterFrontEnd,
  course: Course,
  launcher: ILauncher | null,
  restorer: ILayoutRestorer | null
): void {
  const tabs = new WidgetTracker<NsightTab>({ namespace: 'ach-nsight' });
  const save = (path: string) =>
    void app.serviceManager.contents.getDownloadUrl(path).then(download);

  app.commands.addCommand(Command.streamer, {
    label: args => TOOLS[args.tool as Tool]?.label ?? 'Nsight',
    icon: args => TOOLS[args.tool as Tool]?.icon,
    execute: args => {
      const { tool, path, shown } = args as {
        tool: Tool;
        path?: string;
        shown?: string | null;
      };
      let tab = tabs.find(each => each.tool === tool);
      if (!tab) {
        const made = (tab = new NsightTab(tool, save, app.restored, shown));
        made.reportChanged.connect(() => void tabs.save(made));
        void tabs.add(made);
      }
      if (path) {
        tab.open({ report: path });
      }
      if (!tab.isAttached) {
        app.shell.add(tab, 'main');
      }
      app.shell.activateById(tab.id);
      return tab;
    }
  });
  void restorer?.restore(tabs, {
    command: Command.streamer,
    args: tab => ({ tool: tab.tool, shown: tab.report }),
    name: tab => tab.tool
  });
  openReportsWith(app.docRegistry, (tool, path) => {
    void app.commands.execute(Command.streamer, { tool, path });
  });

  const offered = course.session?.streamers ?? [];
  offered.forEach((tool, rank) =>
    launcher?.add({
      command: Command.streamer,
      args: { tool },
      category: 'Other',
      rank
    })
  );
  if (offered.length > 0) {
    new Poll({
      name: 'ach-hub:reports',
      frequency: { interval: REPORTS_POLL_MS, backoff: false },
      standby: 'when-hidden',
      factory: async () => {
        course.set({ reports: await request<Profile[]>('GET', 'reports') });
      }
    });
  }
}
