import { Dialog } from '@jupyterlab/apputils';

import { OpenDocuments } from '../documents';
import { Connection } from './connection';

/**
 * While the server is out of reach, Lab opens an error dialog for each request that fails, such as
 * an autosave. When the server is back, this closes those dialogs and saves.
 */
export function clearErrorsAfterOutage(
  connection: Connection,
  documents: OpenDocuments
): void {
  const errors = new Map<Dialog<unknown>, number>();
  Dialog.tracker.widgetAdded.connect((_, dialog) => {
    const asksNothing =
      dialog.node.querySelectorAll('.jp-Dialog-footer button').length === 1;
    if (asksNothing && connection.lostAt !== null) {
      errors.set(dialog, connection.lostAt);
    }
  });
  let outage: number | null = null;
  connection.changed.connect(({ state, lostAt }) => {
    if (state !== 'connected') {
      outage = lostAt;
      return;
    }
    const stale = [...errors].filter(([, since]) => since === outage);
    errors.clear();
    stale.forEach(([dialog]) => dialog.reject());
    if (stale.length > 0) {
      documents.saveAll().catch(console.warn);
    }
  });
}
