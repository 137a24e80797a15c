import { Notification } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { DocumentRegistry } from '@jupyterlab/docregistry';
import { UUID } from '@lumino/coreutils';
import { Throttler } from '@lumino/polling';
import * as idb from 'idb-keyval';

import { request } from '../api';
import { OpenDocuments } from '../documents';
import { WORKSPACE } from './workspace';

type Context = DocumentRegistry.Context;

/** A document with unsaved changes. */
export interface Draft {
  path: string;
  text: string;
  /** The file's modification time when this tab last read or saved it. */
  last_modified: string;
}

/** Where a draft was saved. If its file had changed, `path` names a copy next to it. */
export interface Saved {
  path: string;
  last_modified: string;
}

const STORE_MS = 500;
const PREFIX = `ach-hub:drafts:${WORKSPACE}:`;

/** Keeps this tab's drafts in the browser while it has no server to save them to. */
export class Drafts {
  /** The names under which drafts were saved as copies, because their files had changed. */
  readonly savedCopies: string[] = [];
  /** False if the browser had no room for them, or keeps nothing for this site. */
  isStored = true;
  private prefix = `${PREFIX}${UUID.uuid4()}:`;
  /** By path. Another tab may since have saved one, and taken it out of the store. */
  private stored = new Map<string, string>();
  private storing = false;
  private savedAt = new WeakMap<Context, string>();
  private storeSoon = new Throttler(() => this.store(), {
    limit: STORE_MS,
    edge: 'trailing'
  });

  constructor(private documents: OpenDocuments) {}

  get unsaved(): string[] {
    return this.documents.unsaved().map(({ path }) => PathExt.basename(path));
  }

  /** Store the drafts now, and again whenever they change. */
  async keepStored(): Promise<void> {
    if (!this.storing) {
      this.storing = true;
      for (const { model } of this.documents.contexts()) {
        model.contentChanged.connect(this.onChange);
      }
      await this.store();
    }
  }

  /** Stop storing drafts, because the server is back and Lab saves as usual. */
  async forget(): Promise<void> {
    if (this.storing) {
      this.storing = false;
      await this.keepOnly([]).catch(console.warn);
    }
  }

  /** Store the drafts, so that leaving the page asks no question. */
  async leave(): Promise<void> {
    await this.store();
    this.storing = false;
    if (this.isStored) {
      this.documents.unsaved().forEach(({ model }) => (model.dirty = false));
    }
  }

  async saveWith(save: (draft: Draft) => Promise<Saved | null>): Promise<void> {
    const smallestFirst = this.documents
      .unsaved()
      .map(context => ({ context, draft: this.draftOf(context) }))
      .sort((a, b) => a.draft.text.length - b.draft.text.length);
    for (const { context, draft } of smallestFirst) {
      const saved = await save(draft);
      if (saved?.path === draft.path) {
        this.savedAt.set(context, saved.last_modified);
      } else if (saved) {
        this.savedCopies.push(PathExt.basename(saved.path));
      }
      if (saved && context.model.toString() === draft.text) {
        context.model.dirty = false;
      }
    }
    await this.store();
  }

  private onChange = (): void => {
    if (this.storing) {
      void this.storeSoon.invoke();
    }
  };

  private async store(): Promise<void> {
    if (this.storing) {
      const drafts = this.documents.unsaved().map(each => this.draftOf(each));
      try {
        await this.keepOnly(drafts);
        this.isStored = true;
      } catch (error) {
        console.warn(error);
        this.isStored = false;
      }
    }
  }

  private async keepOnly(drafts: Draft[]): Promise<void> {
    for (const path of [...this.stored.keys()]) {
      if (!drafts.some(draft => draft.path === path)) {
        await idb.del(this.prefix + path);
        this.stored.delete(path);
      }
    }
    for (const draft of drafts) {
      if (this.stored.get(draft.path) !== draft.text) {
        await idb.set(this.prefix + draft.path, draft);
        this.stored.set(draft.path, draft.text);
      }
    }
  }

  private draftOf(context: Context): Draft {
    return {
      path: context.path,
      text: context.model.toString(),
      last_modified:
        this.savedAt.get(context) ?? context.contentsModel!.last_modified
    };
  }
}

/** Save what earlier tabs of this workspace left in the browser. Call it before documents open. */
export async function saveStoredDrafts(): Promise<void> {
  const keys = (await idb.keys()).map(String);
  for (const key of keys.filter(each => each.startsWith(PREFIX))) {
    const draft = await idb.get<Draft>(key);
    if (draft && (await saveAndSay(draft))) {
      await idb.del(key);
    }
  }
}

async function saveAndSay(draft: Draft): Promise<boolean> {
  const name = PathExt.basename(draft.path);
  const lasting = { autoClose: false } as const;
  try {
    const { path } = await request<Saved>('POST', 'drafts', draft);
    if (path === draft.path) {
      const message = `Your last changes to ${name} are saved.`;
      Notification.success(message, { autoClose: 10_000 });
    } else {
      const message = `A file had changed, so your last changes are in ${PathExt.basename(path)}.`;
      Notification.warning(message, lasting);
    }
    return true;
  } catch (error) {
    console.warn(error);
    const message = `Reload to try again: your last changes to ${name} could not be saved.`;
    Notification.error(message, lasting);
    return false;
  }
}
