import {
  ABCWidgetFactory,
  Base64ModelFactory,
  DocumentRegistry,
  DocumentWidget
} from '@jupyterlab/docregistry';
import { Contents } from '@jupyterlab/services';
import { Widget } from '@lumino/widgets';

import { Tool } from '../api';
import { ALL_TOOLS, TOOLS } from './tools';

const UNREAD = 'ach-unread';

/** Opens a report without its content, which can be gigabytes and only the streamer needs. */
class UnreadModelFactory extends Base64ModelFactory {
  get name(): string {
    return UNREAD;
  }

  get fileFormat(): Contents.FileFormat {
    return null;
  }
}

/** Lab opens a tab for each file. This one hands its file to the tool's own tab, and closes. */
class HandOverFactory extends ABCWidgetFactory<DocumentWidget> {
  constructor(
    tool: Tool,
    private open: (path: string) => void
  ) {
    const fileTypes = [`${tool}-rep`];
    const name = TOOLS[tool].label;
    super({ name, modelName: UNREAD, fileTypes, defaultFor: fileTypes });
  }

  protected createNewWidget(context: DocumentRegistry.Context): DocumentWidget {
    const widget = new DocumentWidget({ context, content: new Widget() });
    const { path } = context;
    setTimeout(() => {
      this.open(path);
      widget.dispose();
    });
    return widget;
  }
}

export function openReportsWith(
  registry: DocumentRegistry,
  open: (tool: Tool, path: string) => void
): void {
  registry.addModelFactory(new UnreadModelFactory());
  for (const tool of ALL_TOOLS) {
    registry.addFileType({
      name: `${tool}-rep`,
      displayName: `${TOOLS[tool].label} report`,
      extensions: TOOLS[tool].extensions,
      mimeTypes: ['application/octet-stream'],
      fileFormat: 'base64',
      icon: TOOLS[tool].icon
    });
    registry.addWidgetFactory(
      new HandOverFactory(tool, path => open(tool, path))
    );
  }
}
