import { JupyterFrontEnd } from '@jupyterlab/application';
import { NotebookPanel } from '@jupyterlab/notebook';

const KERNEL_KEYS = ['kernelspec', 'language_info'];

/**
 * Lab writes the kernel's name and version into each notebook that it opens, marks that as an
 * unsaved change, and autosaves it. This takes the mark off, unless anything else has changed.
 */
export function leaveUnchanged(app: JupyterFrontEnd): void {
  app.docRegistry.addWidgetExtension('Notebook', {
    createNew({ context: { model }, sessionContext }: NotebookPanel) {
      let kernels = 0;
      let changes = 0;
      let labsOwn = 0;
      sessionContext.kernelChanged.connect((_, { newValue }) => {
        kernels += newValue ? 1 : 0;
      });
      model.contentChanged.connect(() => changes++);
      // The model reports each of these as a change of its content next, and then becomes dirty.
      model.metadataChanged.connect((_, { key }) => {
        const isLearnersChoice = kernels > 1;
        if (!KERNEL_KEYS.includes(key) || isLearnersChoice) {
          return;
        }
        if (!model.dirty) {
          changes = labsOwn = 0;
          queueMicrotask(() => {
            if (changes === labsOwn) {
              model.dirty = false;
            }
          });
        }
        labsOwn++;
      });
    }
  });
}
