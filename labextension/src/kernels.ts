import { JupyterFrontEnd } from '@jupyterlab/application';
import { NotebookPanel } from '@jupyterlab/notebook';

/** Open a syllabus with no kernel. Lab offers one if the learner adds a cell and runs it. */
export function spareKernels(app: JupyterFrontEnd): void {
  app.docRegistry.addWidgetExtension('Notebook', {
    createNew({ context, sessionContext }: NotebookPanel) {
      void context.ready.then(() => {
        const hasCode = Array.from(context.model.cells).some(
          cell => cell.type === 'code'
        );
        if (!hasCode) {
          sessionContext.kernelPreference = {
            ...sessionContext.kernelPreference,
            shouldStart: false
          };
        }
      });
    }
  });
}
