// Gives a visited JupyterLab storage in memory and no cookies, since a sandboxed page throws at
// any use of the real ones. tunnel.py puts this script first in the page.
for (const name of ['localStorage', 'sessionStorage']) {
  const items = new Map<string, string>();
  const value = {
    getItem: (key: string) => items.get(key) ?? null,
    setItem: (key: string, text: unknown) => void items.set(key, String(text)),
    removeItem: (key: string) => void items.delete(key),
    clear: () => items.clear()
  };
  Object.defineProperty(window, name, { value });
}
Object.defineProperty(document, 'cookie', { get: () => '', set: () => {} });
