import { PageConfig } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

/** The workspace that this page was loaded from. The server refuses requests that name another. */
export const WORKSPACE = PageConfig.getOption('achWorkspace');

/** Emitted for each request that fails as it would if the server had gone. */
export const requestFailed = new Signal<object, Request>({});

const GONE = [403, 405, 409, 424, 503];

/** Make every request and socket that uses `settings` name this tab's workspace. */
export function tieToWorkspace(
  settings: ServerConnection.ISettings
): ServerConnection.ISettings {
  const { fetch, WebSocket } = settings;
  return Object.assign(settings, {
    fetch: async (input: RequestInfo, init?: RequestInit) => {
      const request = new Request(input, init);
      request.headers.set('X-Ach-Workspace', WORKSPACE);
      let status = 503;
      try {
        const response = await fetch(request);
        status = response.status;
        return response;
      } finally {
        if (GONE.includes(status)) {
          requestFailed.emit(request);
        }
      }
    },
    WebSocket: class extends WebSocket {
      constructor(address: string | URL, protocols?: string | string[]) {
        const url = new URL(address);
        url.searchParams.set('ach-workspace', WORKSPACE);
        super(url, protocols);
      }
    }
  });
}
