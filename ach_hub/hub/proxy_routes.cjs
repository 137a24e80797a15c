// The routing table of configurable-http-proxy, which loads it as its `--storage-backend`.
//
// The proxy listens for seconds before JupyterHub gives it any route, and would answer 404. With
// this table, requests wait until the hub's own route arrives, which `HubProxy` adds last.
'use strict';

const { channel } = require('diagnostics_channel');

const LONGEST_HOLD_MS = 60000;
const CONNECT_TIMEOUT_MS = 3500; // Linux has tried three times by then.

// A dead container's address refuses nothing, so Linux would try to connect for two minutes.
const newSockets = channel('net.client.socket');
newSockets.subscribe(({ socket }) => {
  function giveUp() {
    if (socket.connecting) {
      const error = new Error('The server does not answer.');
      socket.destroy(Object.assign(error, { code: 'ETIMEDOUT' }));
    }
  }
  // Timers run before I/O, and a busy proxy may have yet to hear that it is connected.
  const timer = setTimeout(() => setImmediate(giveUp), CONNECT_TIMEOUT_MS);
  socket.once('close', () => clearTimeout(timer));
});

module.exports = class Routes {
  constructor() {
    this.routes = new Map();
    this.longest = 0;
    this.newSockets = newSockets; // Node.js drops a channel that nothing refers to.
    this.complete = new Promise(resolve => {
      this.release = resolve;
      setTimeout(resolve, LONGEST_HOLD_MS);
    });
  }

  cleanPath(path) {
    return `/${path.replace(/^\/|\/$/g, '')}`;
  }

  /** The route with the longest prefix that ends where a segment of `path` does. */
  async getTarget(path) {
    await this.complete;
    let prefix = this.cleanPath(path).slice(0, this.longest + 1);
    while (prefix !== '/' && !this.routes.has(prefix)) {
      prefix = prefix.slice(0, prefix.lastIndexOf('/')) || '/';
    }
    const data = this.routes.get(prefix);
    return data && { prefix, data };
  }

  async get(path) {
    return this.routes.get(this.cleanPath(path));
  }

  async getAll() {
    return Object.fromEntries(this.routes);
  }

  async add(path, data) {
    const prefix = this.cleanPath(path);
    this.routes.set(prefix, data);
    this.longest = Math.max(this.longest, prefix.length);
    if (data.hub) {
      this.release();
    }
  }

  async update(path, data) {
    Object.assign(this.routes.get(this.cleanPath(path)) ?? {}, data);
  }

  async remove(path) {
    const data = await this.get(path);
    this.routes.delete(this.cleanPath(path));
    return data;
  }
};
