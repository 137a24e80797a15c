import {
  ILayoutRestorer,
  JupyterFrontEnd,
  JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { WidgetTracker } from '@jupyterlab/apputils';
import {
  ABCWidgetFactory,
  DocumentRegistry,
  DocumentWidget
} from '@jupyterlab/docregistry';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import {
  editIcon,
  markdownIcon,
  terminalIcon,
  ToolbarButton
} from '@jupyterlab/ui-components';

import { Command } from '../commands';
import { addTerminalCommand } from './terminal';
import { PageView } from './view';

const FACTORY = 'Rendered Page';
const FILE_TYPE = 'ach-page';

type Page = DocumentWidget<PageView>;

export const pagePlugin: JupyterFrontEndPlugin<void> = {
  id: 'ach-hub:pages',
  description: 'Opens Markdown and reStructuredText pages rendered.',
  autoStart: true,
  requires: [IRenderMimeRegistry],
  optional: [ILayoutRestorer],
  activate
};

function activate(
  app: JupyterFrontEnd,
  rendermime: IRenderMimeRegistry,
  restorer: ILayoutRestorer | null
): void {
  const tracker = new WidgetTracker<Page>({ namespace: 'ach-pages' });

  class Factory extends ABCWidgetFactory<Page> {
    protected createNewWidget(context: DocumentRegistry.Context): Page {
      const renderer = rendermime
        .clone({ resolver: context.urlResolver })
        .createRenderer('text/html');
      const content = new PageView(context, renderer);
      const page = new DocumentWidget({ content, context });
      page.title.icon = markdownIcon;
      context.pathChanged.connect(() => void tracker.save(page));
      void tracker.add(page);
      return page;
    }
  }

  const button = (
    label: string,
    icon: typeof editIcon,
    run: () => unknown
  ) => ({
    name: label,
    widget: new ToolbarButton({
      label,
      icon,
      className: 'ach-page-button',
      onClick: () => void run()
    })
  });
  // Lab prefers a type with a pattern to those that have only an extension, such as its own.
  app.docRegistry.addFileType({
    name: FILE_TYPE,
    displayName: 'Page',
    pattern: '\\.(md|MD|markdown|[Rrq]md|rst|RST)$',
    icon: markdownIcon
  });
  app.docRegistry.addWidgetFactory(
    new Factory({
      name: FACTORY,
      fileTypes: [FILE_TYPE],
      defaultFor: [FILE_TYPE],
      defaultRendered: [FILE_TYPE],
      toolbarFactory: ({ context }) => [
        button('Terminal', terminalIcon, () =>
          app.commands.execute(Command.terminal, { path: context.path })
        ),
        button('Edit', editIcon, () =>
          app.commands.execute(Command.openWith, {
            path: context.path,
            factory: 'Editor',
            options: { mode: 'split-right' }
          })
        )
      ]
    })
  );
  addTerminalCommand(app);
  app.serviceManager.contents.fileChanged.connect(() =>
    tracker.forEach(({ content }) => content.refreshSoon())
  );
  void restorer?.restore(tracker, {
    command: Command.openWith,
    args: ({ context }) => ({ path: context.path, factory: FACTORY }),
    name: ({ context }) => context.path
  });
}
