import * as fc from "fast-check";
import { expect, test } from "vitest";
import { objectKey } from "../../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { isRelevant } from "../../core/snapshot/relevance.ts";
import { translate } from "../../core/translate/index.ts";
import { ingress, ingressClass } from "../core/translate/inputs/ingress/fixtures.ts";
import { gateway, gatewayClass, grant, HTTP, NOW, route, service, to } from "../support/fixtures.ts";
import { SEED, sized } from "../support/soak.ts";
import { OFFERS } from "./hops.ts";
import { snapshots } from "./snapshots.ts";

const theirs = { namespace: "theirs" };
const FOREIGN = [
  { apiVersion: "v1", kind: "Namespace", metadata: { name: "theirs" } },
  gatewayClass("istio", { controllerName: "istio.io/gateway-controller" }),
  gateway([HTTP], { gatewayClassName: "istio" }, theirs),
  route("theirs", { rules: [to("web")] }, theirs),
  service("web", {}, theirs),
  grant("theirs", "HTTPRoute", { kind: "Service" }, "elsewhere"),
  ingressClass("traefik", { controller: "traefik.io/ingress-controller" }),
  ingress("named", { ...theirs, ingressClassName: "traefik" }),
  ingress("annotated", {
    ...theirs,
    ingressClassName: undefined,
    annotations: { "kubernetes.io/ingress.class": "traefik" },
  }),
];

const translated = (objects) => translate({ objects, offers: OFFERS }, DEFAULT_SETTINGS, NOW);

// Only relevant changes ring the doorbell or end a rest, so a mistake here would be a change that is not served.
test("a translation is the same without the objects whose changes are said not to matter", {
  timeout: 3_600_000,
}, async () => {
  const property = fc.property(snapshots, ({ base, odd }) => {
    const objects = [...base, ...odd, ...FOREIGN];
    const whole = translated(objects);
    const dependencies = new Set(whole.dependencies);
    const relevant = objects.filter((object) => isRelevant([object], (key) => dependencies.has(key)));
    expect(FOREIGN.filter((object) => relevant.includes(object)).map(objectKey)).toEqual([]);
    const without = translated(relevant);
    for (const part of ["diagnostics", "statuses", "dependencies", "proxies"]) {
      if (JSON.stringify(without[part]) !== JSON.stringify(whole[part])) expect(without[part]).toEqual(whole[part]);
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: sized(40, 1_000), endOnFailure: true });
});
