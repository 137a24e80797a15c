// Requests to the service's API.

declare global {
  interface Window {
    /** JupyterHub's page template sets this. */
    jhdata: { xsrf_token: string };
  }
}

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

interface ErrorReply {
  message?: string;
  log?: string;
}

export const service = new URL('..', import.meta.url);

/** Send a request and return its response. A failure throws an error that is fit to show. */
export async function send(
  method: Method,
  path: string,
  body?: object
): Promise<Response> {
  const response = await fetch(new URL(`api/${path}`, service), {
    method,
    body: body && JSON.stringify(body),
    headers: { 'X-XSRFToken': window.jhdata.xsrf_token }
  }).catch(() => null);
  if (response?.ok) {
    return response;
  }
  const failure = (await response?.json().catch(() => null)) as
    ErrorReply | null | undefined;
  throw new Error(
    failure?.message
      ? [failure.message, failure.log].filter(Boolean).join('\n\n')
      : "The hub doesn't answer just now."
  );
}

/** Send a request and return the JSON of its response. */
export async function call<Reply>(
  method: Method,
  path: string,
  body?: object
): Promise<Reply> {
  return (await send(method, path, body)).json() as Promise<Reply>;
}

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);

/** Run `work` again and again, while the page is in view. Returns a way to run it at once. */
export function poll(
  work: () => Promise<void>,
  milliseconds: number
): () => Promise<void> {
  let timer: number | undefined;
  async function run() {
    try {
      await work();
    } finally {
      clearTimeout(timer);
      timer = setTimeout(runIfVisible, milliseconds);
    }
  }
  function runIfVisible() {
    if (!document.hidden) {
      void run();
    }
  }
  document.addEventListener('visibilitychange', runIfVisible);
  void run();
  return run;
}
