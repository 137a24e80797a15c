/** Hash text just well enough to tell cells apart. The browser's own digests need HTTPS. */
export function digest(text: string): string {
  let hash = 0;
  for (let index = 0; index < text.length; index++) {
    hash = (Math.imul(hash, 65599) + text.charCodeAt(index)) >>> 0;
  }
  return hash.toString(16).padStart(8, '0');
}
