// Preloaded into `wakegate serve`, it keeps no pass's view and ends the connections to the cluster with each pass, so
// a pass that follows a sleep starts with nothing of its cluster.
import { subscribe } from "node:diagnostics_channel";

import { KeptViews } from "../core/snapshot/kept-views.ts";

/** @type {import("node:net").Socket[]} */
const sockets = [];

subscribe("undici:client:connected", (message) => {
  sockets.push(/** @type {{ socket: import("node:net").Socket }} */ (message).socket);
});

// A socket's idle timeout would not do: under HTTP/2 it fires on a busy connection too.
KeptViews.prototype.keep = () => {
  for (const socket of sockets.splice(0)) socket.destroy();
};
