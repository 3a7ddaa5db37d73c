import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { startBackend } from "../../../support/backends.ts";
import { service, translated } from "../../../support/fixtures.ts";
import { serve } from "../../../support/serve.ts";
import { tokenIssuer } from "../../../support/tokens.ts";

const read = (name: string) =>
  parseAllDocuments(readFileSync(new URL(`../../../../examples/${name}.yaml`, import.meta.url), "utf8")).map((each) =>
    each.toJS(),
  );

test("the API example admits readers and staff, and limits each user", async ({ onTestFinished }) => {
  const corp = tokenIssuer("corp");
  const backend = await startBackend("shop");
  onTestFinished(backend.stop);
  const shop = service("shop", { clusterIP: backend.address, ports: [{ port: 80 }] }, { namespace: "default" });
  const objects = [...read("gateway"), ...read("more/api"), shop];
  expect(translated(structuredClone(objects)).diagnostics).toEqual([]);

  const find = (kind: string) => objects.find((object) => object.kind === kind);
  find("ConfigMap").data.jwks = corp.jwks;
  find("HTTPRoute").spec.rules[0].backendRefs[0].port = shop.spec.ports[0].port = 8080;
  Object.assign(find("RoutePolicy").spec.rateLimit.limits[1], { requests: 1, unit: "Hour" });
  const { reach } = await serve(objects, { gatewayName: "demo", until: onTestFinished });
  const call = async (method: string, claims: object) =>
    reach("http://api.example.com", {
      method,
      ...(await corp.bearing({ iss: "https://login.example.com", ...claims })),
    });

  const reader = { scope: "orders:read" };
  expect(await reach("http://api.example.com")).toBe(401);
  expect([await call("POST", reader), await call("GET", reader), await call("GET", reader)]).toEqual([
    403,
    "shop",
    429,
  ]);
  expect(await call("POST", { sub: "bob", groups: ["staff"] })).toBe("shop");
});
