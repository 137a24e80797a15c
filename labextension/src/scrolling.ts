import { Notebook } from '@jupyterlab/notebook';

const LOOKS = 40;
const PAUSE_MS = 250;

/**
 * Scrolls to the active cell, and again if it leaves the view before the user has done anything.
 *
 * A notebook that has just opened is still rendering the cells above, which moves this one.
 */
export async function keepInView(
  notebook: Notebook,
  index: number
): Promise<void> {
  const over = new AbortController();
  const { signal } = over;
  for (const type of ['wheel', 'pointerdown', 'keydown']) {
    addEventListener(type, () => over.abort(), { capture: true, signal });
  }
  for (let look = 0; look < LOOKS && !signal.aborted; look++) {
    if (notebook.isDisposed || notebook.activeCellIndex !== index) {
      break;
    }
    const cell = notebook.widgets[index].node.getBoundingClientRect();
    const view = notebook.node.getBoundingClientRect();
    if (!look || cell.bottom <= view.top || cell.top >= view.bottom) {
      notebook.scrollToItem(index, 'center').catch(() => null);
      notebook.widgets[index].node.scrollIntoView({ block: 'center' });
    }
    await new Promise(resolve => setTimeout(resolve, PAUSE_MS));
  }
  over.abort();
}
