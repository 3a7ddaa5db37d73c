// Preloaded into `wakegate serve`, it ends each connection that sits idle between passes. Connections are all that a
// pass leaves in memory for the next, so one that follows a sleep then starts with nothing.
import { subscribe } from "node:diagnostics_channel";

const IDLE_MS = 5_000;

subscribe("undici:client:connected", (message) => {
  const { socket } = /** @type {{ socket: import("node:net").Socket }} */ (message);
  socket.setTimeout(IDLE_MS, () => socket.destroy());
});
