import { expect, test } from "vitest";
import { MANIFEST_VERSION, MANIFEST_VERSION_LABEL } from "../../../core/common/manifest-version.ts";
import { ring } from "../../../core/store/lock.ts";
import { eventually, reply, usePasses } from "../../support/passes.ts";

const rig = usePasses({ crds: "standard" });

const setVersion = (version) =>
  rig.cluster.request("PATCH", "/api/v1/namespaces/wakegate-system", {
    metadata: { labels: { [MANIFEST_VERSION_LABEL]: String(version) } },
  });

test("a pass that runs through an upgrade uses the new rights at once, so that pods need not roll twice", async () => {
  await setVersion(1);
  const shop = await rig.newShop();
  let isUpgraded = false;
  const intercept = ({ path }, send) =>
    !isUpgraded && /\/(serviceaccounts|roles|rolebindings)$/.test(path) ? reply(403, { message: "forbidden" }) : send();
  const podSpec = async () => (await rig.get("deployments", shop, "gw-wakegate")).spec.template.spec;
  const done = new AbortController();
  await ring(rig.table, "test", Date.now());
  const passing = rig.pass({ trigger: "ring", intercept, handOver: done.signal, timing: { quietMs: 120_000 } });
  try {
    expect((await eventually(podSpec)).serviceAccountName).toBeUndefined();
    isUpgraded = true;
    await setVersion(MANIFEST_VERSION);
    await eventually(async () => expect((await podSpec()).serviceAccountName).toMatch(/^wakegate-proxy-/), 10_000);
  } finally {
    done.abort();
    await passing;
  }
});
