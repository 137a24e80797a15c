import { Cell, ICellModel } from '@jupyterlab/cells';
import { NotebookPanel } from '@jupyterlab/notebook';
import { Throttler } from '@lumino/polling';

import { request } from '../api';
import { Course } from '../course';
import { Checks } from './checks';
import { Line, namedLine, runLine, show, verdictLine } from './lines';
import { Exercise, fingerprint, Place } from './model';

const TYPING_MS = 1000;
const VISIT = 'Cells that you run during a visit are not checked.';

/** Keeps track of which cells are exercises in one view of a notebook, and shows their verdicts. */
export class CheckedNotebook {
  /** By cell id. It is known ahead, because a cell that is run can't wait for it. */
  private places = new Map<string, Place>();
  /** By exercise. */
  private lastSeen = new Map<string, { model: ICellModel; source: string }>();
  private placedFor = '';
  private placing = Promise.resolve();
  private isDrawing = false;

  constructor(
    private panel: NotebookPanel,
    private course: Course,
    private checks: Checks
  ) {
    const { context } = panel;
    const slowly = new Throttler(() => this.place(), {
      limit: TYPING_MS,
      edge: 'trailing'
    });
    const atOnce = () => {
      this.draw();
      void this.place();
    };
    const onEdit = () => {
      this.draw();
      slowly.invoke().catch(() => null);
    };
    course.changed.connect(atOnce, panel);
    context.pathChanged.connect(atOnce, panel);
    context.model.cells.changed.connect(atOnce, panel);
    context.model.contentChanged.connect(onEdit, panel);
    panel.disposed.connect(() => slowly.dispose());
    void context.ready.then(atOnce);
  }

  placeOf(cell: Cell): Place | undefined {
    return this.places.get(cell.model.id);
  }

  /** Scroll to an exercise and select it. Returns false if the notebook has no cell for it. */
  async reveal(exercise: string): Promise<boolean> {
    await Promise.all([this.panel.context.ready, this.panel.revealed]);
    await this.place();
    const notebook = this.panel.content;
    const index = notebook.widgets.findIndex(cell => {
      const place = this.placeOf(cell);
      return place?.exercise === exercise && !place.extra;
    });
    if (index >= 0) {
      notebook.deselectAll();
      notebook.activeCellIndex = index;
      const cell = notebook.widgets[index];
      const scroll = () => {
        if (notebook.activeCell === cell) {
          notebook
            .scrollToItem(notebook.activeCellIndex, 'center')
            .catch(() => null);
        }
      };
      scroll();
      // Lab adds cells when the browser is idle, and gives up on one that takes ten seconds.
      void cell.ready.then(scroll);
    }
    return index >= 0;
  }

  private get exercises(): Exercise[] {
    return this.course.exercises[this.panel.context.path] ?? [];
  }

  private place(): Promise<void> {
    const asking = this.placing.then(() => this.ask());
    this.placing = asking.catch(() => undefined); // The course's next change tries again.
    return asking;
  }

  private async ask(): Promise<void> {
    const { path, model, isReady } = this.panel.context;
    if (this.panel.isDisposed || !isReady || !this.course.hasServer) {
      return;
    }
    const models = Array.from(this.exercises.length ? model.cells : []);
    const cells = models.map(cell => ({
      id: cell.id,
      cell_type: cell.type,
      source: cell.sharedModel.getSource()
    }));
    const state = JSON.stringify([path, this.course.session?.revision, cells]);
    if (state === this.placedFor) {
      return;
    }
    const known = this.recognise(models);
    const places = cells.length
      ? await request<(Place | null)[]>('POST', 'exercises/places', {
          path,
          cells: cells.map((cell, at) => ({
            ...cell,
            exercise: known.get(models[at]) ?? ''
          }))
        })
      : [];
    this.placedFor = state;
    this.places = new Map(
      places.flatMap((place, at) => (place ? [[cells[at].id, place]] : []))
    );
    places.forEach((place, at) => {
      if (place?.exercise && !place.extra) {
        const { source } = cells[at];
        this.lastSeen.set(place.exercise, { model: models[at], source });
      }
    });
    this.draw();
  }

  /**
   * Find the exercises' cells that have been seen before. Lab makes a cell anew when it is moved,
   * pasted or loaded, so such a cell is known by its text: as last seen, or else as last judged.
   */
  private recognise(models: ICellModel[]): Map<ICellModel, string> {
    const known = new Map<ICellModel, string>();
    const lost = this.exercises.filter(({ id }) => {
      const model = this.lastSeen.get(id)?.model;
      return !(model && models.includes(model) && known.set(model, id));
    });
    for (const { id, code } of lost) {
      const seen = this.lastSeen.get(id);
      const wanted = seen ? fingerprint(seen.source, false) : code;
      const found = models.filter(
        model =>
          model.type === 'code' &&
          !known.has(model) &&
          fingerprint(model.sharedModel.getSource(), false) === wanted
      );
      if (found.length === 1) {
        known.set(found[0], id);
      }
    }
    return known;
  }

  /** Draw once for many changes, and only after Lab has made the widgets of new cells. */
  private draw(): void {
    if (!this.isDrawing) {
      this.isDrawing = true;
      window.setTimeout(() => {
        this.isDrawing = false;
        const cells = this.panel.isDisposed ? [] : this.panel.content.widgets;
        for (const cell of cells) {
          // A cell that has never been in view has no contents yet.
          void cell.ready.then(
            () => cell.isDisposed || show(cell.node, this.linesAt(cell))
          );
        }
      });
    }
  }

  private linesAt(cell: Cell): Line[] {
    const place = this.placeOf(cell);
    if (!place) {
      return [];
    }
    const run = this.checks.lastRun(this.panel.context.path, cell.model.id);
    const own = this.exercises.find(
      ({ id }) => id === place.exercise && !place.extra
    );
    const unjudged = run && runLine(run);
    if (unjudged) {
      return own || (run.problem && !place.extra) ? [unjudged] : [];
    }
    // The cell that calls a learner's function may be far below it.
    const others = this.exercises.filter(
      each =>
        each !== own &&
        run?.changed?.includes(each.id) &&
        this.exerciseAbove(cell) !== each.id
    );
    const lines = own ? [verdictLine(own, this.isEdited(own))] : [];
    if (own && this.course.session?.visiting) {
      lines.push({ kind: 'plain', label: '', text: VISIT });
    }
    return [...lines, ...others.map(namedLine)];
  }

  /** The exercise whose verdict stands just above a cell. */
  private exerciseAbove(cell: Cell): string | undefined {
    const cells = this.panel.content.widgets;
    const above = cells[cells.indexOf(cell) - 1];
    const place = above && this.placeOf(above);
    return place?.extra ? undefined : place?.exercise;
  }

  private isEdited({ id, code }: Exercise): boolean {
    const isJudged = (cell: Cell) => {
      const place = this.placeOf(cell);
      const source = cell.model.sharedModel.getSource();
      return (
        place?.exercise === id && fingerprint(source, place.extra) === code
      );
    };
    return code !== '' && !this.panel.content.widgets.some(isJudged);
  }
}
