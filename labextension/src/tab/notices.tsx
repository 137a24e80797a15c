import { Dialog, Notification } from '@jupyterlab/apputils';
import React from 'react';

import { serverUrl, Session } from '../api';
import { Course } from '../course';
import { OpenDocuments } from '../documents';
import { hubUrl, startUrl } from '../hub';
import { Connection, Reason } from './connection';
import { Drafts } from './drafts';

interface Notice {
  title: string;
  text: string;
  /** What the learner can do next. */
  button: string;
  url: string;
  /** Offers to switch the server back to this tab's workspace. */
  backUrl?: string;
}

const REASONS: Record<Reason, string> = {
  idle: 'It was idle for too long, so the hub stopped it to make room for others.',
  asked: "You or an admin stopped it from the hub's pages.",
  instructor: 'Your instructor stopped it.',
  restart:
    'Your instructor is restarting it. This page reloads when it is back.',
  ended:
    'Your instructor has ended the class. You can download your work under Classes.',
  removed:
    'Your instructor has taken you off the class. You can download your work under Classes.',
  disk: 'It kept writing past your disk limit. Start it again, and delete large files.',
  gpu: 'A program of yours kept taking GPU memory that classmates needed. Start it again, and use less.',
  budget:
    'Its budget of GPU-hours is spent. You can start again without a GPU.',
  session:
    'It had held a GPU for as long as one session may last. You can start it again.',
  job: 'Its job on the cluster reached its time limit. You can start it again.',
  switch: 'You stopped it in another tab, to switch tutorial or class.'
};

/** Tells the learner when this tab has lost its server, and offers the way back. */
export class Notices {
  private dialog: Dialog<unknown> | null = null;
  private notification: string | null = null;

  constructor(
    private course: Course,
    private connection: Connection,
    private drafts: Drafts,
    documents: OpenDocuments
  ) {
    connection.changed.connect(() => {
      for (const { saveState } of documents.contexts()) {
        saveState.connect(this.onSave);
      }
      void this.show();
    });
    // Lab's errors that come later, as for a kernel that was starting, would queue behind ours.
    Dialog.tracker.widgetAdded.connect((_, dialog) => {
      if (this.dialog && dialog !== this.dialog) {
        setTimeout(() => dialog.reject()); // It has yet to be launched.
      }
    });
  }

  private onSave = (_: unknown, outcome: string): void => {
    if (outcome === 'failed' && this.notice(this.course.session!)) {
      void this.show();
    }
  };

  private async show(): Promise<void> {
    this.clear();
    const { state } = this.connection;
    const notice = this.notice(this.course.session!);
    if (state === 'restarted' && this.drafts.isStored) {
      await whenVisible(); // Until then, a newer tab may be logging in.
      await this.go(location.href);
    } else if (state === 'unreachable') {
      this.notification = Notification.warning(
        "Your server can't be reached just now. Keep this tab open: it reconnects by itself.",
        { autoClose: false }
      );
    } else if (notice) {
      await this.ask(notice);
    }
  }

  private async ask(notice: Notice): Promise<void> {
    const { title, text, button, url, backUrl } = notice;
    Dialog.flush(); // Lab's own errors would only say the same, less clearly.
    const body = (
      <div className="ach-report">
        {[text, ...this.aboutDrafts()].map(line => (
          <p key={line}>{line}</p>
        ))}
      </div>
    );
    const back = Dialog.okButton({ label: 'Switch back' });
    const buttons = [
      Dialog.cancelButton({ label: 'Stay here' }),
      ...(backUrl ? [back] : []),
      Dialog.okButton({ label: button })
    ];
    // Someone who is typing must not leave the page with their next Enter.
    const dialog = new Dialog({ title, body, buttons, defaultButton: 0 });
    this.dialog = dialog;
    const { accept, label } = (await dialog.launch()).button;
    if (this.dialog === dialog) {
      this.dialog = null;
      if (accept) {
        await this.go(backUrl && label === back.label ? backUrl : url);
      } else {
        this.notification = Notification.warning(`${title}.`, {
          autoClose: false,
          actions: [{ label: button, callback: () => void this.go(url) }]
        });
      }
    }
  }

  private notice(session: Session): Notice | null {
    const { state, reason } = this.connection;
    if (state === 'elsewhere') {
      const own = session.class ? `the class ${session.class}` : session.title;
      return {
        title: 'Your server has another workspace now',
        text: `This tab belongs to ${own}, and nothing in it is saved to the other workspace.`,
        button: 'Open the other workspace',
        url: serverUrl(),
        backUrl: startUrl(session)
      };
    }
    if (state === 'logged-out' || state === 'restarted') {
      return {
        title: 'This tab is logged out',
        text: 'Your server has been restarted, or your login has ended.',
        button: 'Log in again',
        url: location.href
      };
    }
    if (state !== 'stopped') {
      return null;
    }
    const isOver = reason === 'ended' || reason === 'removed';
    return {
      title: 'Your server has stopped',
      text: reason
        ? REASONS[reason]
        : 'It failed, or it was stopped while this tab was out of touch, as an idle server is.',
      button: isOver ? 'Go to the hub' : 'Start again',
      url: isOver ? hubUrl('home') : startUrl(session)
    };
  }

  private aboutDrafts(): string[] {
    const { unsaved, savedCopies, isStored } = this.drafts;
    const changes = `Your unsaved changes to ${unsaved.join(', ')}`;
    return [
      unsaved.length === 0
        ? 'All your work is saved.'
        : isStored
          ? `${changes} are kept in this browser. They are saved when you next open this workspace in it.`
          : `${changes} are only in this tab. Copy them before you leave it.`,
      ...savedCopies.map(
        name => `A file had changed on disk, so this tab's version is ${name}.`
      )
    ];
  }

  private async go(url: string): Promise<void> {
    await this.drafts.leave();
    if (url === location.href) {
      location.reload();
    } else {
      location.assign(url);
    }
  }

  private clear(): void {
    const { dialog, notification } = this;
    this.dialog = this.notification = null;
    dialog?.reject();
    if (notification) {
      Notification.dismiss(notification);
    }
  }
}

async function whenVisible(): Promise<void> {
  while (document.visibilityState === 'hidden') {
    await new Promise(resolve =>
      document.addEventListener('visibilitychange', resolve, { once: true })
    );
  }
}
