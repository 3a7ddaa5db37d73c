// Preloaded into `wakegate serve`, it keeps no pass's view and ends each connection that sits idle, so a pass that
// follows a sleep starts with nothing of its cluster.
import { subscribe } from "node:diagnostics_channel";

import { KeptViews } from "../core/snapshot/kept-views.ts";

const IDLE_MS = 5_000;

KeptViews.prototype.keep = () => undefined;

subscribe("undici:client:connected", (message) => {
  const { socket } = /** @type {{ socket: import("node:net").Socket }} */ (message);
  socket.setTimeout(IDLE_MS, () => socket.destroy());
});
