import React from 'react';

import { GpuHolder, GpuStatus, Session } from './api';
import { Command } from './commands';
import { Course } from './course';
import { Notice, Run } from './parts';

const gib = (bytes: number) => (bytes / 2 ** 30).toFixed(1);

/** The panel's section on the learner's GPUs, and on what holds their memory. */
export function Gpus(props: {
  course: Course;
  session: Session;
  run: Run;
}): JSX.Element {
  const { course, session, run } = props;
  return (
    <section id="ach-gpus">
      <h3>GPU</h3>
      {session.gpus.map(({ uuid, name }, index) => {
        const status = course.gpus.find(each => each.uuid === uuid);
        return (
          <div key={index} className="ach-gpu">
            <p title={uuid ?? undefined}>{name}</p>
            {status && <GpuUse {...status} />}
            {status?.warning && (
              <Notice kind="warning">{status.warning}</Notice>
            )}
            {status && <Holders holders={status.holders} run={run} />}
          </div>
        );
      })}
      {session.gpus.length === 0 && (
        <p>{session.gpu_notice ?? 'This tutorial needs no GPU.'}</p>
      )}
    </section>
  );
}

function GpuUse(gpu: GpuStatus): JSX.Element {
  const { memory, memory_used: used, your_memory: yours, load, sharing } = gpu;
  const facts = [
    load !== null && `${load}% busy`,
    sharing > 1 ? `${sharing} learners share it` : 'only you are on it'
  ];
  return (
    <>
      {memory !== null && used !== null && (
        <>
          <div className="ach-memory" aria-hidden="true">
            <div style={{ width: `${(100 * used) / memory}%` }} />
            <div style={{ width: `${(100 * (yours ?? 0)) / memory}%` }} />
          </div>
          <p className="ach-detail">
            {gib(used)} of {gib(memory)} GiB in use
            {yours !== null && `, ${gib(yours)} by you`}
          </p>
        </>
      )}
      <Share {...gpu} />
      <p className="ach-detail">{facts.filter(Boolean).join(' · ')}</p>
    </>
  );
}

function Share({ share, allowance }: GpuStatus): JSX.Element | null {
  if (share === null || allowance === null) {
    return null;
  }
  const canBorrow = gib(allowance) !== gib(share);
  return (
    <p className="ach-detail">
      Your share is {gib(share)} GiB
      {canBorrow && ` · up to ${gib(allowance)} until classmates come`}
    </p>
  );
}

function Holders(props: {
  holders: GpuHolder[];
  run: Run;
}): JSX.Element | null {
  if (props.holders.length === 0) {
    return null;
  }
  return (
    <ul className="ach-holders" aria-label="What holds your GPU memory">
      {props.holders.map(({ id, kernel, name, memory }) => (
        <li key={id}>
          <span title={name}>{name}</span>
          <span>{gib(memory)} GiB</span>
          <button
            className="ach-link"
            aria-label={`Free ${name}`}
            title={
              kernel
                ? 'Shut down this kernel. The notebook is kept; its variables are not.'
                : 'End this program.'
            }
            onClick={() => props.run(Command.freeGpu, { id })}
          >
            Free
          </button>
        </li>
      ))}
    </ul>
  );
}
