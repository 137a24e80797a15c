import { PathExt, Time, URLExt } from '@jupyterlab/coreutils';
import { HTMLSelect, ReactWidget, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import { Lesson, serverUrl, Session } from './api';
import { ClassSection, ProgressMark, Shared, Tutorials } from './classroom';
import { Command } from './commands';
import { Course, isNotebook } from './course';
import { Dates } from './dates';
import { isOpen } from './exercises/model';
import { Tally } from './exercises/tally';
import { Gpus } from './gpus';
import { syllabusIcon } from './icons';
import { Marks } from './marks';
import { PackagesSection, SharedData } from './packages';
import { Notice, Run } from './parts';

const FEW_SOURCES = 6;

interface Props {
  course: Course;
  session: Session;
  run: Run;
}

export function createPanel(course: Course, run: Run): ReactWidget {
  const panel = ReactWidget.create(
    <UseSignal signal={course.changed}>
      {() => (
        <>
          {course.error && <Notice kind="warning">{course.error}</Notice>}
          {course.session && (
            <Panel course={course} session={course.session} run={run} />
          )}
        </>
      )}
    </UseSignal>
  );
  panel.id = 'ach-panel';
  panel.title.icon = syllabusIcon;
  panel.title.caption = 'Syllabus';
  return panel;
}

function Panel(props: Props): JSX.Element {
  const { course, session, run } = props;
  return (
    <>
      <h2>{course.class?.title ?? session.title}</h2>
      {!session.visiting && (
        <div className="ach-change">
          <button
            className="ach-link"
            onClick={() => run(Command.changeTutorial)}
          >
            Change tutorial…
          </button>
        </div>
      )}
      {!session.visiting && course.class?.tutorials[1] && (
        <Tutorials status={course.class} />
      )}
      {course.class && course.hasServer && (
        <ClassSection status={course.class} run={run} />
      )}
      {course.hasServer &&
        course.notices.map(({ id, message }) => (
          <Notice key={id} kind="warning">
            {message}
          </Notice>
        ))}
      {course.disk?.warning && (
        <Notice kind="warning">{course.disk.warning}</Notice>
      )}
      {session.warnings.map(warning => (
        <Notice key={warning} kind="warning">
          {warning}
        </Notice>
      ))}
      {course.updateReady && (
        <Notice kind="info">
          The lessons have an update. Your work is kept.{' '}
          <button className="ach-button" onClick={() => run(Command.update)}>
            Update
          </button>
        </Notice>
      )}
      {course.syllabi.length > 0 && (
        <HTMLSelect
          aria-label="Choose a syllabus"
          value={session.syllabus ?? ''}
          onChange={event =>
            run(Command.choose, { name: event.target.value || null })
          }
          options={[
            ...course.syllabi.map(({ name, title }) => ({
              value: name,
              label: title
            })),
            { value: '', label: 'All lessons' }
          ]}
        />
      )}
      <nav className="ach-steps" aria-label="Go to a lesson">
        <button
          className="ach-button"
          disabled={!course.neighbour(-1)}
          onClick={() => run(Command.previous)}
        >
          Previous
        </button>
        <button
          className="ach-button"
          onClick={() => run(Command.open, { path: session.landing })}
        >
          Overview
        </button>
        <button
          className="ach-button"
          disabled={!course.neighbour(1)}
          onClick={() => run(Command.next)}
        >
          Next
        </button>
      </nav>
      <Lessons {...props} />
      {course.class && (
        <Dates
          status={course.class}
          mayHandIn={course.hasServer && !session.visiting}
          run={run}
        />
      )}
      {course.class?.marks[0] && <Marks marks={course.class.marks} />}
      <Reports {...props} />
      {course.hasServer && <Gpus {...props} />}
      <Slides {...props} />
      <Work {...props} />
      <PackagesSection packages={course.packages} run={run} />
      <SharedData paths={session.shared} />
      {course.class && <Shared status={course.class} />}
    </>
  );
}

function Lessons({ course, session, run }: Props): JSX.Element {
  return (
    <ol className="ach-lessons" aria-label="Lessons">
      {session.lessons.map(lesson => (
        <li
          key={lesson.path}
          aria-current={lesson === course.lesson ? 'step' : undefined}
        >
          <button
            className="ach-lesson"
            title={lesson.path}
            onClick={() => run(Command.open, { path: lesson.path })}
          >
            {lesson.title}
          </button>
          {course.class?.progress[lesson.path] && (
            <ProgressMark
              progress={course.class.progress[lesson.path]}
              hasOpenExercises={!!course.exercises[lesson.path]?.some(isOpen)}
            />
          )}
          {session.held.includes(lesson.path) && (
            <span
              className="ach-held"
              title="Your instructor has not released its solution"
            >
              Held
            </span>
          )}
          {lesson.solution && (
            <button
              className="ach-link"
              aria-label={`Solution of ${lesson.title}`}
              onClick={() => run(Command.open, { path: lesson.solution })}
            >
              Solution
            </button>
          )}
          <Tally
            path={lesson.path}
            exercises={course.exercises[lesson.path] ?? []}
            isCurrent={lesson === course.lesson}
            run={run}
          />
          {lesson === course.lesson && !isNotebook(lesson) && (
            <Sources lesson={lesson} run={run} />
          )}
        </li>
      ))}
    </ol>
  );
}

function Sources({ lesson, run }: { lesson: Lesson; run: Run }): JSX.Element {
  const [showsAll, setShowsAll] = React.useState(false);
  const shown = lesson.sources.slice(0, showsAll ? undefined : FEW_SOURCES);
  return (
    <div className="ach-sources">
      <button
        className="ach-link"
        onClick={() => run(Command.terminal, { path: lesson.path })}
      >
        Terminal
      </button>
      {shown.map(path => (
        <button
          key={path}
          className="ach-link"
          title={path}
          onClick={() => run(Command.open, { path })}
        >
          {PathExt.basename(path)}
        </button>
      ))}
      {shown.length < lesson.sources.length && (
        <button className="ach-link" onClick={() => setShowsAll(true)}>
          {lesson.sources.length - shown.length} more…
        </button>
      )}
    </div>
  );
}

function Reports({ course, run }: Props): JSX.Element | null {
  if (course.reports.length === 0) {
    return null;
  }
  return (
    <section>
      <h3>Recent reports</h3>
      {course.reports.map(({ path, tool, modified }) => (
        <p key={path} className="ach-recent">
          <button
            className="ach-link"
            title={path}
            onClick={() => run(Command.streamer, { tool, path })}
          >
            {PathExt.basename(path)}
          </button>
          <span>{Time.formatHuman(new Date(modified * 1000), 'narrow')}</span>
        </p>
      ))}
    </section>
  );
}

function Slides({ session }: Props): JSX.Element | null {
  if (session.slides.length === 0) {
    return null;
  }
  return (
    <section>
      <h3>Slides</h3>
      {session.slides.map(path => (
        <p key={path}>
          <a
            className="ach-link"
            href={serverUrl('ach/slides', URLExt.encodeParts(path))}
            target="_blank"
            rel="noopener"
          >
            {PathExt.basename(path).replace(/_+/g, ' ')}
          </a>
        </p>
      ))}
    </section>
  );
}

function Work({ course, session, run }: Props): JSX.Element {
  const action = (label: string, command: string, disabled = false) => (
    <p>
      <button
        className="ach-link"
        disabled={disabled}
        onClick={() => run(command)}
      >
        {label}
      </button>
    </p>
  );
  return (
    <section>
      <h3>Your work</h3>
      {action('Download my work', Command.download)}
      {action(
        'Restore the original of this file…',
        Command.restore,
        !course.currentPath
      )}
      {action('Restore all originals…', Command.restoreAll)}
      {action('Backups…', Command.backups)}
      {action('Check for updates', Command.update)}
      <p className="ach-detail">Version {session.commit.slice(0, 7)}</p>
    </section>
  );
}
