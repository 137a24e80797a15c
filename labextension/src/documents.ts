import { JupyterFrontEnd } from '@jupyterlab/application';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { DocumentRegistry } from '@jupyterlab/docregistry';
import { ServerConnection } from '@jupyterlab/services';

import { request } from './api';

type Context = DocumentRegistry.Context;

/** Keeps open documents in step with files that the course changes under them. */
export class OpenDocuments {
  constructor(
    private app: JupyterFrontEnd,
    private manager: IDocumentManager
  ) {}

  async saveAll(): Promise<void> {
    for (const context of this.unsaved()) {
      await context.save();
    }
  }

  unsaved(): Context[] {
    return this.contexts().filter(
      ({ model }) => model.dirty && !model.readOnly
    );
  }

  /**
   * Show what is on disk now. Unsaved edits were made to the revision `since`: the server merges
   * them first, so that they are neither lost nor, at the next autosave, undo the update. Files
   * that the learner asked to have `replaced` are exempt: a running cell keeps them dirty.
   *
   * Documents that moved are closed. Returns their new paths, for `open`.
   */
  async catchUp(since: string, replaced: string[]): Promise<string[]> {
    const stale: Context[] = [];
    for (const context of this.contexts()) {
      if (await this.changedOnDisk(context)) {
        stale.push(context);
      }
    }
    // Unsaved edits go first, all of them: one may be bound for another open document's path.
    const moved = new Map<Context, string | null>();
    for (const context of stale) {
      const keep = context.model.dirty && !replaced.includes(context.path);
      const text = keep ? context.model.toString() : null;
      const body = { path: context.path, since, text };
      moved.set(
        context,
        (await request<{ path: string | null }>('POST', 'open-file', body)).path
      );
    }
    const reopen: string[] = [];
    for (const [context, path] of moved) {
      if (path === context.path) {
        await context.revert();
      } else {
        if (path !== null) {
          await context.sessionContext.session?.setPath(path); // Its kernel moves with it.
        }
        context.model.dirty = false;
        await this.manager.closeFile(context.path);
        reopen.push(...(path === null ? [] : [path]));
      }
    }
    for (const path of reopen) {
      const context = this.contexts().find(each => each.path === path);
      await context?.revert();
    }
    return reopen;
  }

  open(paths: string[]): void {
    paths.forEach(path => this.manager.openOrReveal(path));
  }

  private async changedOnDisk(context: Context): Promise<boolean> {
    try {
      const file = await this.manager.services.contents.get(context.path, {
        content: false
      });
      return file.last_modified !== context.contentsModel?.last_modified;
    } catch (error) {
      if (
        error instanceof ServerConnection.ResponseError &&
        error.response.status === 404
      ) {
        return true;
      }
      throw error;
    }
  }

  contexts(): Context[] {
    const all = Array.from(this.app.shell.widgets('main'), widget =>
      this.manager.contextForWidget(widget)
    );
    return [...new Set(all)].filter(
      (context): context is Context => !!context?.isReady
    );
  }
}
