import { IRouter, JupyterFrontEndPlugin } from '@jupyterlab/application';

const COMMAND = 'ach-hub:load-layout';
const BEFORE_LOADING = 25; // Lab resets its layout at rank 20, and loads it at 30.

/**
 * Opens the document in Lab's address as soon as the layout is restored.
 *
 * Lab's own step also waits to save the layout again, which it does half a second after the last
 * change. It skips that step if the layout has been loaded already.
 */
export const openingPlugin: JupyterFrontEndPlugin<void> = {
  id: 'ach-hub:opening',
  description: 'Opens the first document sooner.',
  autoStart: true,
  requires: [IRouter],
  activate(app, router: IRouter) {
    app.commands.addCommand(COMMAND, {
      execute: location =>
        Promise.race([
          app.commands.execute('apputils:load-statedb', location),
          app.restored
        ])
    });
    // Cloning a layout ends in a redirect, which must be waited for.
    const pattern = /^(?!.*[?&]clone).*\/tree\//;
    router.register({ command: COMMAND, pattern, rank: BEFORE_LOADING });
  }
};
