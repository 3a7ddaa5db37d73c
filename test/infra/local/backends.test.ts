import { expect, onTestFinished, test } from "vitest";
import { packVolume, renderBundle, unpackVolume } from "../../../core/delivery/bundle.ts";
import { createBackends } from "../../../infra/local/node/backends.ts";
import { gateway, site, to, translated } from "../../support/fixtures.ts";
import { policy } from "../../support/policies.ts";
import { serviceOf } from "../../support/workloads.ts";

test("no file keeps an address of a backend with slow start", async () => {
  const web = serviceOf("web", [{ address: "127.7.0.1" }], { clusterIP: "127.7.0.2" });
  const slowly = policy("it", "web", { balancing: { slowStart: "1s" } });
  const bundle = renderBundle(translated([gateway(), site("web", to("web")), ...web, slowly]).proxies[0].envoy);
  const backends = createBackends({ report: () => {} });
  onTestFinished(backends.stop);
  const redirected = unpackVolume(await backends.redirect(packVolume(bundle)));
  expect(JSON.stringify(bundle.files)).toContain("127.7.0.");
  expect(JSON.stringify(redirected.files)).not.toContain("127.7.0.");
});
