import { gateway, service, site, to } from "../../../support/fixtures.ts";
import { classWith } from "../proxy/world.ts";

export const add = (path: string, value: unknown) => ({ op: "add", path, value });

/** Adds a header to the answers of each target. */
export const stamp = (type: string, name: string | undefined, key: string, more = {}) => ({
  type,
  name,
  operations: [add("/response_headers_to_add", [{ header: { key, value: "yes" } }])],
  ...more,
});

export const SHOP = [gateway(), service("web"), site("home", to("web"))];
export const patchedWith = (...patches: object[]) => [...classWith({ patches }), ...SHOP];
