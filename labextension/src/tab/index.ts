import {
  IConnectionLost,
  JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';

import { Session } from '../api';
import { Course } from '../course';
import { OpenDocuments } from '../documents';
import { Connection } from './connection';
import { Drafts, saveStoredDrafts } from './drafts';
import { Notices } from './notices';
import { clearErrorsAfterOutage } from './outage';
import { tieToWorkspace } from './workspace';

/** Replaces Lab's lost-connection dialog, whose Restart forgets what was running. */
export const tabPlugin: JupyterFrontEndPlugin<IConnectionLost> = {
  id: 'ach-hub:tab',
  description: 'Ties this tab to the workspace that it was loaded from.',
  autoStart: true,
  provides: IConnectionLost,
  activate: app => {
    tieToWorkspace(app.serviceManager.serverSettings);
    // Lab fetches the code of its toasts at first use, which may be when the server has gone.
    void app.restored.then(() =>
      Notification.dismiss(Notification.emit('', 'default', { autoClose: 1 }))
    );
    return () => Promise.resolve(); // `watchServer` sees the same failures.
  }
};

/** Make sure that unsaved text reaches this tab's workspace, even if its server goes away. */
export async function watchServer(
  course: Course,
  session: Session,
  documents: OpenDocuments
): Promise<void> {
  const drafts = new Drafts(documents);
  const connection = new Connection(session.server, drafts);
  connection.changed.connect(({ state }) =>
    course.set({ hasServer: state === 'connected' || state === 'unreachable' })
  );
  new Notices(course, connection, drafts, documents);
  clearErrorsAfterOutage(connection, documents);
  await saveStoredDrafts().catch(console.warn);
}
