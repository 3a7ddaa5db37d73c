import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { findGatewayApiCrds } from "../../infra/programs/index.ts";
import { eventually, usePasses } from "../support/passes.ts";

const rig = usePasses({ crds: "none" });

test("a cluster without the CRDs is empty, and is served once they come, though the class is missing", async () => {
  expect(await rig.pass()).toMatchObject({ kind: "finished", writes: [] });

  const files = (await findGatewayApiCrds("standard")).filter((path) => /_(gateways|httproutes)\.yaml$/.test(path));
  for (const path of files) await rig.cluster.apply(await readFile(path, "utf8"));
  const shop = await eventually(() => rig.newShop());
  expect((await rig.pass()).report.failures).toEqual([]);
  expect((await rig.get("httproutes", shop, "home")).status.parents).toHaveLength(1);
  expect((await rig.pass()).writes).toEqual([]);
});
