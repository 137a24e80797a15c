// A service worker that keeps an instructor's browser off other people's servers.
//
// A sandboxed frame can't open a tab, but its user can: by Shift or Control on a link, which the
// learner's page may have slipped under their fingers. At /user/NAME/ that tab would share the
// hub's origin, and have the instructor's login.

const given = new URL(location).searchParams;
const [base, helper] = [given.get('base'), given.get('user')];
const REFUSAL = `<!doctype html><html lang="en"><title>Not opened</title>
<meta name="color-scheme" content="light dark">
<body style="font-family: system-ui; max-width: 40rem; margin: 4rem auto; padding: 0 1rem">
<h1>Not opened</h1>
<p>This address is on someone else's server, whose pages could act as you. Close this tab.
To look at a learner's work, press Help on the class's board.`;

/** Proxies decode and tidy a path before they route it, so this errs towards yes. */
function leadsToAnother({ pathname }) {
  const path = decodeURIComponent(pathname); // If this throws, the proxy refuses the path too.
  const ours = ['hub/', 'services/', `user/${helper}/`];
  return (
    path.includes('/../') ||
    (path.replace(/\/(\.?\/)+/g, '/').includes(`${base}user/`) &&
      !ours.some(start => `${path}/`.startsWith(base + start)))
  );
}

async function answer(url) {
  const windows = await self.clients.matchAll({ includeUncontrolled: true });
  if (!windows.some(each => /\/classes\/[^/]+\/help\//.test(each.url))) {
    const asked = await fetch(`${base}hub/api/user`, { mode: 'no-cors' });
    if (asked.status === 403) {
      const next = encodeURIComponent(url.pathname + url.search);
      return Response.redirect(`${base}hub/login?next=${next}`);
    }
    // The browser has passed to someone else, or an admin uses JupyterHub's own way in.
    const { name, admin } = await asked.json();
    if (name !== helper || admin) {
      await self.registration.unregister();
      return Response.redirect(url);
    }
  }
  const headers = { 'Content-Type': 'text/html; charset=utf-8' };
  return new Response(REFUSAL, { status: 403, headers });
}

addEventListener('install', () => self.skipWaiting());
addEventListener('fetch', event => {
  const url = new URL(event.request.url);
  if (event.request.mode === 'navigate' && leadsToAnother(url)) {
    event.respondWith(answer(url));
  }
});
