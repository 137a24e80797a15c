// Requests to the service's API.
export const service = new URL('..', import.meta.url);
/** Send a request and return its response. A failure throws an error that is fit to show. */
export async function send(method, path, body) {
    const response = await fetch(new URL(`api/${path}`, service), {
        method,
        body: body && JSON.stringify(body),
        headers: { 'X-XSRFToken': window.jhdata.xsrf_token }
    }).catch(() => null);
    if (response?.ok) {
        return response;
    }
    const failure = (await response?.json().catch(() => null));
    throw new Error(failure?.message
        ? [failure.message, failure.log].filter(Boolean).join('\n\n')
        : "The hub doesn't answer just now.");
}
/** Send a request and return the JSON of its response. */
export async function call(method, path, body) {
    return (await send(method, path, body)).json();
}
export const messageOf = (error) => error instanceof Error ? error.message : String(error);
/** Run `work` again and again, while the page is in view. Returns a way to run it at once. */
export function poll(work, milliseconds) {
    let timer;
    async function run() {
        try {
            await work();
        }
        finally {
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
