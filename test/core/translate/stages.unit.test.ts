import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { trafficTable } from "../../../core/traffic/table.ts";
import { objectsOf, render, report, resolve, translate } from "../../../core/translate/index.ts";
import { snapshots } from "../../fuzz/snapshots.ts";
import { gateway, NOW, service, site, to } from "../../support/fixtures.ts";

const RUNS = { seed: 1, numRuns: 15, endOnFailure: true };
const resolved = (objects) => resolve({ objects }, DEFAULT_SETTINGS);

/** Makes any change below the value throw. */
function freeze(value) {
  if (typeof value !== "object" || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return;
  const isCollection = value instanceof Map || value instanceof Set;
  const inner = isCollection ? [...value.entries()].flat() : Object.values(value);
  if (isCollection) for (const method of ["set", "add", "delete", "clear"]) value[method] = () => expect.unreachable();
  Object.freeze(value);
  inner.forEach(freeze);
}

test("the stages after the model change nothing in it, and a report changes nothing in a rendering", async () => {
  const property = fc.property(snapshots, ({ base, odd }) => {
    const objects = [...base, ...odd];
    const resolution = resolved(structuredClone(objects));
    freeze(resolution.model);
    const rendering = render(resolution);
    freeze(rendering.deployed);
    trafficTable(rendering);
    expect(JSON.stringify(report(rendering, { now: NOW }))).toBe(
      JSON.stringify(translate({ objects }, DEFAULT_SETTINGS, NOW)),
    );
  });
  await fc.assert(property, RUNS);
});

/** Every text in a value that could be a cluster's name. */
function textsIn(value, found = new Set()) {
  if (typeof value === "string") found.add(value);
  else if (typeof value === "object") for (const inner of Object.values(value ?? {})) textsIn(inner, found);
  return found;
}

test("each cluster that a listener or route names is rendered, and none for a rule that no request can reach", async () => {
  const property = fc.property(snapshots, ({ base, odd }) => {
    for (const { envoy } of render(resolved([...base, ...odd])).proxies) {
      const clusters = envoy.clusters.map(({ name }) => name);
      const users = [envoy.listeners, envoy.routeTables];
      const named = [...JSON.stringify(users).matchAll(/"cluster(?:_name)?":"([^"]+)"/g)].map(([, name]) => name);
      expect(named.filter((name) => name !== "unresolved" && !clusters.includes(name))).toEqual([]);
      // A stream's cluster stays while its listener admits nobody, so only those for requests must be in use.
      const forRequests = envoy.clusters.filter((cluster) => cluster.typed_extension_protocol_options);
      const texts = textsIn(users);
      expect(forRequests.filter(({ name }) => !texts.has(name))).toEqual([]);
    }
  });
  await fc.assert(property, RUNS);
});

test("no two filters of a listener share the name by which routes configure them", () => {
  const [{ envoy }] = render(resolved([gateway(), service("web"), site("shop", to("web"))])).proxies;
  const names = envoy.listeners[0].filter_chains[0].filters.at(-1).typed_config.http_filters.map(({ name }) => name);
  expect(names).toEqual([...new Set(names)]);
});

test("a report on later answers and statuses is what translating them would give", () => {
  const users = [gateway(), service("web"), site("shop", to("web"))];
  const first = translate({ objects: users }, DEFAULT_SETTINGS, NOW);
  const [proxy] = first.proxies;
  const rendering = render(resolved([...users, ...objectsOf(proxy)]));
  const withStatus = (object) => ({
    ...object,
    status: first.statuses.find(({ object: { kind } }) => kind === object.kind)?.status,
  });
  const pod = { namespace: proxy.namespace, name: "a", proxy: proxy.id, revision: proxy.revision, outcome: "loaded" };
  const snapshot = { objects: [...users.map(withStatus), ...objectsOf(proxy)], pods: [pod] };
  const now = new Date(NOW.getTime() + 60_000);

  const { statuses } = report(rendering, { now, snapshot });
  expect(statuses).toEqual(translate(snapshot, DEFAULT_SETTINGS, now).statuses);
  const times = statuses[0].status.conditions.map(({ type, lastTransitionTime }) => [
    type,
    new Date(lastTransitionTime),
  ]);
  expect(Object.fromEntries(times)).toMatchObject({ Accepted: NOW, "wakegate.dev/Loaded": now });
});
