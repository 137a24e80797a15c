"use strict";
// A service worker that keeps an instructor's browser off other people's servers.
//
// A sandboxed frame can't open a tab, but its user can: by Shift or Control on a link, which the
// learner's page may have slipped under their fingers. At /user/NAME/ that tab would share the
// hub's origin, and have the instructor's login.
const worker = self;
const given = new URL(location.href).searchParams;
const [base, helper] = [given.get('base'), given.get('user')];
const NOT_OPENED = `<!doctype html><html lang="en"><title>Not opened</title>
<meta name="color-scheme" content="light dark">
<body style="font-family: system-ui; max-width: 40rem; margin: 4rem auto; padding: 0 1rem">
<h1>Not opened</h1>
<p>This address is on someone else's server, whose pages could act as you. Close this tab.
To look at a learner's work, press Help on the class's board.`;
/**
 * Tell whether an address is on someone else's server. Proxies decode and tidy a path before
 * they route it, so a doubtful one counts as such.
 */
function isAnothersServer({ pathname }) {
    const path = decodeURIComponent(pathname); // If this throws, the proxy refuses the path too.
    const ours = ['hub/', 'services/', `user/${helper}/`];
    return (path.includes('/../') ||
        (path.replace(/\/(\.?\/)+/g, '/').includes(`${base}user/`) &&
            !ours.some(start => `${path}/`.startsWith(base + start))));
}
async function answer(url) {
    const windows = await worker.clients.matchAll({ includeUncontrolled: true });
    if (!windows.some(each => /\/classes\/[^/]+\/help\//.test(each.url))) {
        const asked = await fetch(`${base}hub/api/user`, { mode: 'no-cors' });
        if (asked.status === 403) {
            const next = encodeURIComponent(url.pathname + url.search);
            return Response.redirect(`${base}hub/login?next=${next}`);
        }
        // The browser has passed to someone else, or an admin uses JupyterHub's own way in.
        const { name, admin } = (await asked.json());
        if (name !== helper || admin) {
            await worker.registration.unregister();
            return Response.redirect(url);
        }
    }
    const headers = { 'Content-Type': 'text/html; charset=utf-8' };
    return new Response(NOT_OPENED, { status: 403, headers });
}
worker.addEventListener('install', () => void worker.skipWaiting());
worker.addEventListener('fetch', event => {
    const url = new URL(event.request.url);
    if (event.request.mode === 'navigate' && isAnothersServer(url)) {
        event.respondWith(answer(url));
    }
});
