import { Notification } from '@jupyterlab/apputils';
import React from 'react';

import { ClassEvent, ClassStatus, LessonProgress, serverUrl } from './api';
import { Command } from './commands';
import { Course } from './course';
import { classTutorialUrl } from './hub';
import { Notice, Run } from './parts';

// Lab refuses a longer notification. The panel has the whole message.
const MAX_NOTIFICATION = 140;

export function ClassSection(props: {
  status: ClassStatus;
  run: Run;
}): JSX.Element {
  const { status, run } = props;
  const [message] = status.events.filter(each => each.kind === 'message');
  return (
    <>
      {status.visitors.length > 0 && (
        <Notice kind="warning">
          {status.visitors.join(' and ')} can see and use your server just now,
          to help you.
        </Notice>
      )}
      {message && (
        <Notice kind="info">
          {inWords(message)} <When event={message} />
        </Notice>
      )}
      <div className="ach-steps ach-hand">
        <button
          className="ach-button"
          aria-pressed={status.hand}
          onClick={() => run(Command.hand)}
        >
          {status.hand ? 'Lower my hand' : 'Raise my hand'}
        </button>
      </div>
    </>
  );
}

/** Lists the tutorials of a class. The hub asks before it switches to another. */
export function Tutorials({ status }: { status: ClassStatus }): JSX.Element {
  return (
    <ul className="ach-tutorials" aria-label="The class's tutorials">
      {status.tutorials.map(({ name, title }) => (
        <li key={name}>
          {name === status.tutorial ? (
            <strong aria-current="true">{title}</strong>
          ) : (
            <a className="ach-link" href={classTutorialUrl(status.name, name)}>
              {title}
            </a>
          )}
        </li>
      ))}
    </ul>
  );
}

export function Shared({ status }: { status: ClassStatus }): JSX.Element {
  const errors = Object.entries(status.progress).filter(([, p]) => p.error);
  const instructors = status.instructors.join(', ');
  return (
    <section>
      <h3>Your class</h3>
      <details>
        <summary>What is shared about you</summary>
        <p>
          Your instructors{instructors && ` (${instructors})`} see whether your
          server runs and why not, its use of the GPU, your raised hand, which
          lessons you open, how many of their cells you run, the first line of
          your last error in each, and the verdict on each exercise. Classmates
          see none of it.
        </p>
        <p>
          They can download your files in this class, and open your server to
          help. You are told when they open it.
        </p>
        {errors.map(([path, { error }]) => (
          <p key={path} className="ach-detail" title={path}>
            {error}
          </p>
        ))}
      </details>
      {status.events.length > 0 && (
        <details>
          <summary>Messages and visits</summary>
          {status.events.map(event => (
            <p key={event.id} className="ach-event">
              <When event={event} /> {inWords(event)}
            </p>
          ))}
        </details>
      )}
    </section>
  );
}

function When({ event }: { event: ClassEvent }): JSX.Element {
  const style = { dateStyle: 'short', timeStyle: 'short' } as const;
  return (
    <span className="ach-detail">
      {new Date(event.time * 1000).toLocaleString([], style)}
    </span>
  );
}

export function ProgressMark(props: {
  progress: LessonProgress;
  hasOpenExercises: boolean;
}): JSX.Element {
  const { run, cells, stuck, error } = props.progress;
  if (cells === 0) {
    return (
      <span className="ach-progress ach-progress-done" title="Opened">
        ✓
      </span>
    );
  }
  const isDone = run >= cells && !props.hasOpenExercises;
  const kind = stuck ? 'stuck' : isDone ? 'done' : 'opened';
  return (
    <span
      className={`ach-progress ach-progress-${kind}`}
      title={stuck ? `${error}` : `${run} of ${cells} cells run`}
    >
      {{ stuck: '! ', done: '✓ ', opened: '' }[kind]}
      {run}/{cells}
    </span>
  );
}

/** Announce the class's messages and visits, each only once in this browser. */
export function announceEvents(course: Course): void {
  const key = `ach-hub:seen:${serverUrl()}`;
  course.changed.connect(() => {
    const seen = Number(localStorage.getItem(key));
    const news = course.class?.events.filter(each => each.time > seen) ?? [];
    if (news.length > 0) {
      localStorage.setItem(key, `${news[0].time}`);
      for (const event of news.slice(0, 3).reverse()) {
        const text = inWords(event);
        Notification.info(
          text.length > MAX_NOTIFICATION
            ? `${text.slice(0, MAX_NOTIFICATION - 1)}…`
            : text,
          { autoClose: 30_000 }
        );
      }
    }
  });
}

function inWords({ kind, actor, text }: ClassEvent): string {
  return {
    message: `${actor}: ${text}`,
    visit: `${actor} opened your server to help.`,
    password: `${actor} reset your password.`
  }[kind];
}
