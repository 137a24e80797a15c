import React from 'react';

import { ReturnedMark } from './api';

/** The marks that staff have returned. All of it is shown as text. */
export function Marks({ marks }: { marks: ReturnedMark[] }): JSX.Element {
  return (
    <section className="ach-marks">
      <h3>Your marks</h3>
      {marks.map(({ lesson, title, taken, late, mark }) => (
        <details key={lesson}>
          <summary>
            {title}: <Points of={mark} />
          </summary>
          <p className="ach-detail">
            For your {late && 'late '}version of{' '}
            {new Date(taken * 1000).toLocaleString([], {
              dateStyle: 'medium',
              timeStyle: 'short'
            })}
          </p>
          {mark.comment && <blockquote>{mark.comment}</blockquote>}
          {mark.exercises.map((each, n) => (
            <div key={n}>
              <p>
                {n + 1}. {each.title}: <Points of={each} />{' '}
                <span className="ach-detail">
                  {each.reason.replace(/`/g, '')}
                </span>
              </p>
              {each.comment && <blockquote>{each.comment}</blockquote>}
            </div>
          ))}
          {mark.adjustment !== 0 && (
            <p>
              Adjustment: {mark.adjustment > 0 && '+'}
              {mark.adjustment}
            </p>
          )}
        </details>
      ))}
    </section>
  );
}

function Points(props: {
  of: { points: number; max_points: number };
}): JSX.Element {
  return (
    <strong>
      {props.of.points} of {props.of.max_points}
    </strong>
  );
}
