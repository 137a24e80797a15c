import { Dialog, showDialog } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import React from 'react';

import { Backup, Report, serverUrl } from './api';

const REASONS: Record<string, string> = {
  restore: 'Before you restored originals',
  update: 'Before an update',
  recover: 'Before you put a backup back'
};

/** Run some work behind a dialog that blocks typing, so that nothing typed can be lost. */
export async function whileBlocked<T>(
  title: string,
  work: () => Promise<T>
): Promise<T> {
  const focused = document.activeElement;
  const overlay = document.createElement('dialog');
  overlay.className = 'ach-busy';
  overlay.textContent = title;
  overlay.addEventListener('cancel', event => event.preventDefault());
  document.body.appendChild(overlay).showModal();
  try {
    return await work();
  } finally {
    overlay.remove();
    (focused as HTMLElement | null)?.focus();
  }
}

export async function confirm(
  title: string,
  body: string,
  label = 'Restore'
): Promise<boolean> {
  const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label })];
  return (await showDialog({ title, body, buttons, defaultButton: 0 })).button
    .accept;
}

export async function showReport(title: string, report: Report): Promise<void> {
  const body = (
    <div className="ach-report">
      {report.warnings?.map(warning => (
        <p key={warning}>{warning}</p>
      ))}
      {report.changes.length === 0 && <p>Nothing needed to change.</p>}
      <ul>
        {report.changes.map(change => (
          <li key={change.path + change.outcome}>
            <strong title={change.path}>{PathExt.basename(change.path)}</strong>
            : {change.description}
          </li>
        ))}
      </ul>
    </div>
  );
  await showDialog({ title, body, buttons: [Dialog.okButton()] });
}

export async function chooseBackup(backups: Backup[]): Promise<string | null> {
  if (backups.length === 0) {
    const body =
      'There are none yet. One is made whenever a file that you changed is replaced.';
    await showDialog({ title: 'Backups', body, buttons: [Dialog.okButton()] });
    return null;
  }
  let chosen = backups[0].id;
  const body = (
    <div className="ach-report">
      {backups.map(backup => (
        <label key={backup.id} className="ach-backup">
          <input
            type="radio"
            name="backup"
            defaultChecked={backup.id === chosen}
            onChange={() => (chosen = backup.id)}
          />
          <span>
            <strong>{REASONS[backup.reason] ?? backup.reason}</strong>,{' '}
            {new Date(backup.time).toLocaleString()}
            <br />
            {backup.files
              .slice(0, 5)
              .map(path => PathExt.basename(path))
              .join(', ')}
            {backup.files.length > 5 && ` and ${backup.files.length - 5} more`}
          </span>
          <a
            className="ach-link"
            href={serverUrl('ach/backups', `${backup.id}.zip`)}
            target="_blank"
            rel="noopener"
          >
            Download
          </a>
        </label>
      ))}
    </div>
  );
  const buttons = [
    Dialog.cancelButton(),
    Dialog.okButton({ label: 'Put back' })
  ];
  return (await showDialog({ title: 'Backups', body, buttons })).button.accept
    ? chosen
    : null;
}
