import React from 'react';

import { Command } from '../commands';
import { Run } from '../parts';
import { Exercise, isOpen } from './model';

/** How many of a lesson's exercises are right. Those that can't be checked count for nothing. */
export function Tally(props: {
  path: string;
  exercises: Exercise[];
  isCurrent: boolean;
  run: Run;
}): JSX.Element | null {
  const { path, exercises, isCurrent, run } = props;
  if (exercises.length === 0) {
    return null;
  }
  const checkable = exercises.filter(each => each.checkable).length;
  const open = exercises.filter(isOpen);
  const unchecked = exercises.length - checkable;
  const parts = [
    checkable > 0 && `${checkable - open.length} of ${checkable} right`,
    unchecked > 0 && `${unchecked} can’t be checked`
  ];
  return (
    <div className="ach-tally">
      <span>{parts.filter(Boolean).join(', ')}</span>
      {isCurrent && open.length > 0 && (
        <button
          className="ach-link"
          onClick={() => run(Command.exercise, { path })}
        >
          Next exercise
        </button>
      )}
    </div>
  );
}
