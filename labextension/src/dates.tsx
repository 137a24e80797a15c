import { Notification } from '@jupyterlab/apputils';
import React from 'react';

import { ClassStatus, DatedLesson, Receipt, request, Status } from './api';
import { Command } from './commands';
import { Course } from './course';
import { Run } from './parts';

const SAVE_MS = 5000;
const SHOWN_DIGITS = 12;

/** Write a time as the class's clocks show it. */
function inZone(seconds: number, timeZone: string, exact = false): string {
  return new Date(seconds * 1000).toLocaleString([], {
    timeZone,
    weekday: 'short',
    day: 'numeric',
    month: 'short',
    hour: 'numeric',
    minute: '2-digit',
    second: exact ? '2-digit' : undefined
  });
}

/** The panel's section on the learner's deadlines and receipts. */
export function Dates(props: {
  status: ClassStatus;
  mayHandIn: boolean;
  run: Run;
}): JSX.Element | null {
  if (!props.status.timetable) {
    return null;
  }
  const { time_zone: zone, lessons, ...next } = props.status.timetable;
  const past = lessons.filter(each => each.past).reverse();
  const shown = [...lessons.filter(each => !each.past), ...past.slice(0, 1)];
  const item = (lesson: DatedLesson) => (
    <Dated key={lesson.path} lesson={lesson} zone={zone} {...props} />
  );
  return (
    <section id="ach-dates">
      <h3>Dates</h3>
      {shown.map(item)}
      {past.length > 1 && (
        <details>
          <summary>Earlier lessons</summary>
          {past.slice(1).map(item)}
        </details>
      )}
      {next.next_release && (
        <p>Next lesson: {inZone(next.next_release, zone)}</p>
      )}
      {next.next_lab && <p>Next lab: {inZone(next.next_lab, zone)}</p>}
      <p className="ach-detail">
        Times are in {zone.replace(/_/g, ' ')}.
        {lessons.some(each => each.deadline) &&
          ' At a deadline, the hub keeps what you have saved. You need not hand in.'}
      </p>
    </section>
  );
}

function Dated(props: {
  lesson: DatedLesson;
  zone: string;
  mayHandIn: boolean;
  run: Run;
}): JSX.Element {
  const { lesson, zone, run } = props;
  const action = lesson.past ? 'Hand in late' : 'Hand in now';
  return (
    <div className="ach-dated">
      <strong>{lesson.title}</strong>
      {lesson.deadline && (
        <p>
          {lesson.past ? 'Was due' : 'Due'} {inZone(lesson.deadline, zone)}
          {lesson.extended && ' (your extension)'}
        </p>
      )}
      {lesson.solution && <p>Solution: {inZone(lesson.solution, zone)}</p>}
      {lesson.receipts.map(receipt => (
        <details key={receipt.id} className="ach-receipt">
          <summary>
            {summaryOf(receipt)}
            {receipt.counts && lesson.receipts.length > 1 && ' (counts)'}
          </summary>
          <p>The hub took it on {inZone(receipt.taken, zone, true)}.</p>
          {receipt.digest && (
            <p title={receipt.digest}>
              Receipt <code>{receipt.digest.slice(0, SHOWN_DIGITS)}</code>
            </p>
          )}
          {receipt.left_out.map(line => (
            <p key={line} className="ach-detail">
              Left out: {line}
            </p>
          ))}
        </details>
      ))}
      {lesson.deadline && props.mayHandIn && (
        <button
          className="ach-link"
          aria-label={`${action}: ${lesson.title}`}
          onClick={() => run(Command.handIn, { path: lesson.path })}
        >
          {action}
        </button>
      )}
    </div>
  );
}

function summaryOf({ state, by, late, left_out }: Receipt): string {
  if (state === 'empty') {
    return 'Nothing to keep at the deadline';
  }
  const what =
    by === 'deadline'
      ? 'Kept at the deadline'
      : `Handed in ${late ? 'late' : 'on time'}`;
  return left_out.length ? `${what}, with files left out` : what;
}

export async function handIn(course: Course, path?: string): Promise<void> {
  if (!path) {
    throw new Error('Open the lesson that you want to hand in.');
  }
  const { receipt, status } = await request<{
    receipt: Receipt;
    status: Status;
  }>('POST', 'hand-ins', { path });
  course.set({ class: status.class });
  Notification.success(
    `${summaryOf(receipt)}. Your receipt is ${receipt.digest.slice(0, SHOWN_DIGITS)}.`,
    { autoClose: 15_000 }
  );
}

/** Save often just before a deadline, since only saved work is kept, and announce its receipt. */
export function watchDeadlines(
  course: Course,
  saveAll: () => Promise<void>
): void {
  let saving = false;
  setInterval(() => {
    if (course.class?.timetable?.due_soon && course.hasServer && !saving) {
      saving = true;
      void saveAll()
        .catch(console.warn)
        .then(() => (saving = false));
    }
  }, SAVE_MS);
  let newest: number | undefined;
  course.changed.connect(() => {
    const lessons = course.class?.timetable?.lessons;
    if (!lessons) {
      return;
    }
    for (const { title, receipts } of lessons) {
      const news = receipts.find(
        each => each.by === 'deadline' && each.id > (newest ?? Infinity)
      );
      if (news) {
        Notification.info(`${title.slice(0, 80)}: ${summaryOf(news)}.`, {
          autoClose: 30_000
        });
      }
    }
    const ids = lessons.flatMap(each => each.receipts.map(({ id }) => id));
    newest = Math.max(newest ?? 0, ...ids);
  });
}
