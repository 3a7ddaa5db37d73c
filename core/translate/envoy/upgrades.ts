import type { ListenerOptions } from "../profile/listener-options.ts";
import { mutateRequest, setHeader } from "../xds/headers.ts";
import type { Json } from "../xds/messages.ts";

// Envoy takes only the upgrades that it has by name. So each one is called `websocket` until Envoy has taken it, and
// the first filter gives it its own name back.

/** Holds the protocol that the client asked for. */
export const UPGRADE_HEADER = "x-wakegate-upgrade";

/** Mutations that come before routing. */
export function disguiseUpgrades({ http }: ListenerOptions): Json[] {
  return [
    { append: setHeader(UPGRADE_HEADER, "%REQ(upgrade)%") },
    ...(http?.upgrades === "WebSocket" ? [] : [{ append: setHeader("upgrade", "websocket", "OVERWRITE_IF_EXISTS") }]),
  ];
}

export const RESTORE_UPGRADE = mutateRequest({ append: setHeader("upgrade", `%REQ(${UPGRADE_HEADER})%`) });
