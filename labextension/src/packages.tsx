import { Notification } from '@jupyterlab/apputils';
import { NotebookActions } from '@jupyterlab/notebook';
import { Debouncer } from '@lumino/polling';
import React from 'react';

import { Packages, request } from './api';
import { Command } from './commands';
import { Course } from './course';
import { confirm } from './dialogs';
import { Notice, Run } from './parts';

const INSTALLS = /\b(pip3?|Pkg)\b|^\s*\]/m;
const RESTART = 'Restart your kernels to finish.';
const SHORTLY = { autoClose: 10_000 };

/** A cell may install something, and so may a terminal, after which the learner comes back. */
export function watchPackages(course: Course, panel: HTMLElement): void {
  const look = new Debouncer(async () => {
    course.set({ packages: await request<Packages>('GET', 'packages') });
  }, 300);
  const lookSoon = () => void look.invoke().catch(() => null);
  NotebookActions.executed.connect((_, { cell }) => {
    if (INSTALLS.test(cell.model.sharedModel.getSource())) {
      lookSoon();
    }
  });
  panel.addEventListener('pointerenter', lookSoon);
  panel.addEventListener('focusin', lookSoon);
  lookSoon();
}

export async function resetPackages(course: Course): Promise<void> {
  const body =
    'All that you have installed is removed, and your files stay. You can undo this for a week.';
  if (await confirm('Reset your packages?', body, 'Reset')) {
    await change(course, 'DELETE', 'packages');
    Notification.success(`Your packages are removed. ${RESTART}`, SHORTLY);
  }
}

export async function undoReset(course: Course): Promise<void> {
  await change(course, 'POST', 'packages/undo');
  Notification.success(`Your packages are back. ${RESTART}`, SHORTLY);
}

export async function forgetReset(course: Course): Promise<void> {
  const body = "This frees their disk space, and the reset can't be undone.";
  if (await confirm('Delete the old packages?', body, 'Delete')) {
    await change(course, 'DELETE', 'packages/undo');
  }
}

async function change(
  course: Course,
  method: string,
  route: string
): Promise<void> {
  course.set({ packages: await request<Packages>(method, route) });
}

export function PackagesSection(props: {
  packages: Packages | null;
  run: Run;
}): JSX.Element {
  const { packages: own = [], problem, can_undo } = props.packages ?? {};
  return (
    <section>
      <h3>Your packages</h3>
      {problem && <Notice kind="warning">{problem}</Notice>}
      {own.length === 0 && !problem && (
        <p className="ach-detail">
          None. What you add with <code>%pip install</code> is kept for you.
        </p>
      )}
      <ul className="ach-packages" aria-label="Your packages">
        {own.map(({ language, name, version, shadows }) => (
          <li key={language + name}>
            {language === 'Julia' ? `${name}.jl` : name} {version}
            {shadows !== null && (
              <div className="ach-detail">
                hides the course's {shadows || 'copy'}
              </div>
            )}
          </li>
        ))}
      </ul>
      <p>
        <button
          className="ach-link"
          title="Remove all that you have installed. Your files stay."
          onClick={() => props.run(Command.resetPackages)}
        >
          Reset my packages…
        </button>
      </p>
      {can_undo && (
        <>
          <p>
            <button
              className="ach-link"
              onClick={() => props.run(Command.undoReset)}
            >
              Undo the reset
            </button>
          </p>
          <p>
            <button
              className="ach-link"
              onClick={() => props.run(Command.forgetReset)}
            >
              Delete the old packages…
            </button>
          </p>
        </>
      )}
    </section>
  );
}

export function SharedData({ paths }: { paths: string[] }): JSX.Element | null {
  return paths.length === 0 ? null : (
    <section>
      <h3>Shared data</h3>
      <ul className="ach-packages" aria-label="Shared data">
        {paths.map(path => (
          <li key={path}>
            <code>{path}</code>
          </li>
        ))}
      </ul>
    </section>
  );
}
