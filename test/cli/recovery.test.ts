import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { MANIFEST_VERSION_LABEL } from "../../core/common/manifest-version.ts";
import { freePort } from "../../infra/local/sockets.ts";
import { newKey } from "../support/fleet.ts";
import { eventually, gateway, namespaceNamed, pathTo } from "../support/passes.ts";
import { ADMIN_TOKEN, exists, expectNewRouteServed, SYSTEM, useFleet, WEBHOOK } from "./cluster-fleet.ts";

// The commands are read from the pages that give them.

const PROFILE = "/apis/wakegate.dev/v1alpha1/namespaces/wakegate-system/proxyprofiles/wakegate";
const PROXY = pathTo("deployments", "shop", "gw-wakegate");
const SCHEME = "service.beta.kubernetes.io/aws-load-balancer-scheme";
const TEAM = { WAKEGATE_TOKEN: "the-token-of-team-a" };

const fleet = useFleet(1);
const { run, json } = fleet;
const page = (name) => readFile(join(import.meta.dirname, "../../docs", name), "utf8");
const user = () => `--kubeconfig ${fleet.clusters[0].kubeconfigPath}`;
const get = (path) => fleet.clusters[0].request("GET", path);
const add = () => json(`add one ${user()} --label env=prod --resync-seconds 86400`);
const hookUrl = async () => new URL((await get(WEBHOOK)).webhooks[0].clientConfig.url);

async function rotateAsIn(heading) {
  const [, section] = (await page("recovery.md")).split(`## ${heading}\n`);
  const [, line] = /^npx wakegate cluster (rotate .*)$/m.exec(section);
  const { value } = await json(line.replace("--kubeconfig all.yaml", user()));
  expect(value.clusters).toMatchObject([{ name: "one", outcome: "rotated" }]);
}

describe("a deployment's life", { timeout: 180_000 }, () => {
  beforeAll(async () => {
    await fleet.clusters[0].apply([namespaceNamed("shop"), gateway("shop")]);
    await add();
  }, 180_000);

  test("the AWS walkthrough's patch asks for a public load balancer, and keeps the pinned image", async () => {
    const [, patch] = /kubectl patch proxyprofile wakegate -n wakegate-system --type merge -p \\\s+'(.*)'/.exec(
      await page("aws.md"),
    );
    const { image } = (await get(PROFILE)).spec;
    expect((await fleet.clusters[0].request("PATCH", PROFILE, JSON.parse(patch))).spec.image).toBe(image);
    await eventually(async () =>
      expect(await get(pathTo("services", "shop", "gw-wakegate"))).toMatchObject({
        metadata: { annotations: { [SCHEME]: "internet-facing" } },
        spec: { type: "LoadBalancer" },
      }),
    );
  });

  test("at a new address, a rotation points the doorbell there", async () => {
    const before = await hookUrl();
    await fleet.start({ port: await freePort() });
    await rotateAsIn("After the stack was removed");
    expect((await hookUrl()).port).not.toBe(before.port);
    await expectNewRouteServed(fleet.clusters[0], "moved");
  });

  test("without the sealing keys, passes fail until a rotation", async () => {
    const port = Number((await hookUrl()).port);
    await expect(fleet.start({ port }, newKey())).rejects.toThrow("start with --sealing-key-lost");
    await fleet.start({ port, sealingKeyLost: true }, newKey());
    expect((await run("resync one --wait")).code).toBe(1);
    await rotateAsIn("Without the sealing keys");
    expect((await json("status one")).value.status.health).toBe("healthy");
    await json(`rotate --selector env=prod ${user()}`);
    await expectNewRouteServed(fleet.clusters[0], "rekeyed");
  });

  test("without the table, adding again keeps the profile, the version and the pods, and a rotation ends the lost token", async () => {
    const state = async () => [(await get(PROFILE)).spec, (await get(PROXY)).spec.template];
    const [before, [lost]] = [await state(), (await get(`${SYSTEM}/secrets`)).items];
    const env = {
      WAKEGATE_ADMIN_TOKENS: ADMIN_TOKEN,
      WAKEGATE_SCOPED_TOKENS: `${TEAM.WAKEGATE_TOKEN}@team=a`,
      WAKEGATE_SEALING_KEYS: newKey(),
    };
    await fleet.start({ stateDir: join(fleet.folder, "empty"), env });
    await fleet.clusters[0].request("PATCH", SYSTEM, { metadata: { labels: { [MANIFEST_VERSION_LABEL]: null } } });
    const versions = { manifests: 1, behind: true };
    expect((await add()).value.status).toMatchObject({ health: "healthy", doorbell: "heard", versions });
    expect(await state()).toEqual(before);
    await rotateAsIn("Without the table");
    expect(await exists(fleet.clusters[0], `${SYSTEM}/secrets/${lost.metadata.name}`)).toBe(false);
  });

  test("a limited token is refused before it installs, and is not told to uninstall another's cluster", async () => {
    const attempt = (flags) => run(`add mine ${user()} ${flags}`, TEAM);
    const [unlabelled, eks] = await Promise.all([
      attempt("--label team=b"),
      attempt("--label team=a --credentials eks --eks-cluster c --eks-region eu-west-1"),
    ]);
    for (const { code, stderr } of [unlabelled, eks])
      expect([code, stderr]).toEqual([1, expect.stringMatching(/^.*limited to .*team=a.*nothing was changed\n$/)]);
    const { code, stderr } = await attempt("--label team=a");
    expect([code, stderr]).toEqual([1, expect.stringContaining("is already registered")]);
    expect(stderr).not.toMatch(/delete|, as one/);
    await expectNewRouteServed(fleet.clusters[0], "still");
  });
});
