"use strict";
// Gives a visited JupyterLab storage in memory and no cookies, since a sandboxed page throws at
// any use of the real ones. tunnel.py puts this script first in the page.
for (const name of ['localStorage', 'sessionStorage']) {
    const items = new Map();
    const value = {
        getItem: (key) => items.get(key) ?? null,
        setItem: (key, text) => void items.set(key, String(text)),
        removeItem: (key) => void items.delete(key),
        clear: () => items.clear()
    };
    Object.defineProperty(window, name, { value });
}
Object.defineProperty(document, 'cookie', { get: () => '', set: () => { } });
