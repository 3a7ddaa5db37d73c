import { afterAll, describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { startListener } from "../../infra/local/sockets.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { runCommand } from "../support/command.ts";
import { newKey } from "../support/fleet.ts";
import { eventually, gateway, namespaceNamed, pathTo, service } from "../support/passes.ts";
import { ADMIN_TOKEN, exists, expectNewRouteServed, READ_TOKEN, SYSTEM, useFleet, WEBHOOK } from "./cluster-fleet.ts";

const hangsUp = await startListener("127.0.0.1", 0, (socket) => socket.destroy());
const deadPort = hangsUp.port;
afterAll(() => hangsUp.close());

const fleet = useFleet(2);
const { run, json } = fleet;
const as = (index) => `--kubeconfig ${fleet.clusters[index].kubeconfigPath}`;
const failure = (code, message) => ({ code, stderr: expect.stringMatching(message) });
const hookUrl = async (cluster) => (await cluster.request("GET", WEBHOOK)).webhooks[0].clientConfig.url;
const secretNames = async (cluster) =>
  (await cluster.request("GET", `${SYSTEM}/secrets`)).items.map(({ metadata }) => metadata.name);

describe("a fleet's life", { timeout: 180_000 }, () => {
  test("add installs, registers, and proves the API server and the doorbell", async () => {
    const [one] = fleet.clusters;
    await one.apply([namespaceNamed("shop"), service("shop", "web"), gateway("shop")]);
    const { value, stderr } = await json(
      `add one ${as(0)} --label env=prod --label old=1 --group eu --resync-seconds 86400`,
    );
    expect(value).toMatchObject({
      labels: { env: "prod", old: "1" },
      group: "eu",
      credentials: "token",
      status: { health: "healthy", doorbell: "heard", counts: { gateways: 1 } },
    });
    expect(stderr).toMatch(/The token expires on \d{4}-/);
    expect(stderr).not.toContain("warning");
    expect((await one.request("GET", SYSTEM)).metadata.labels).not.toHaveProperty(["wakegate.dev/doorbell-test"]);
    await expectNewRouteServed(one, "first");
  });

  test("a duplicate, or a read-only token, changes nothing in either cluster", async () => {
    const [one, two] = fleet.clusters;
    const before = await hookUrl(one);
    expect(await run(`add again ${as(0)}`)).toMatchObject(failure(1, /already registered, as one/));
    expect(await run(`add one ${as(1)}`)).toMatchObject(failure(1, /the name one is taken/));
    expect(await run(`add two ${as(1)}`, { WAKEGATE_TOKEN: READ_TOKEN })).toMatchObject(failure(1, /read-only/));
    expect(await hookUrl(one)).toBe(before);
    expect(await exists(two, SYSTEM)).toBe(false);
  });

  test("a failed registration gives the cause, what is left, and how to remove that", async () => {
    const result = await run(`add two ${as(1)} --server https://127.0.0.1:${deadPort}`);
    expect(result).toMatchObject(
      failure(1, /the worker cannot use .*stays: the namespace wakegate-system.*kubectl .* delete/s),
    );
    expect(await exists(fleet.clusters[1], WEBHOOK)).toBe(false);
  });

  test("rotate replaces both secrets and revokes the old token, and no pass fails", async () => {
    const [one] = fleet.clusters;
    const before = await hookUrl(one);
    expect(await run(`rotate one ${as(1)}`)).toMatchObject(failure(2, /another cluster than one/));
    expect(await run(`rotate one ${as(0)} --server https://127.0.0.1:${deadPort}`)).toMatchObject(
      failure(1, /keeps its old credential/),
    );
    expect(await secretNames(one)).toEqual(["wakegate-token"]);

    const { value } = await json(`rotate one ${as(0)}`);
    expect(value.status).toMatchObject({ health: "healthy", doorbell: "heard" });
    expect(value.status.lastError).toBeUndefined();
    expect(await secretNames(one)).toEqual([expect.stringMatching(/^wakegate-token-/)]);
    expect(await hookUrl(one)).not.toBe(before);
    await expectNewRouteServed(one, "rotated");
  });

  test("set changes only what it is given", async () => {
    const { value } = await json("set one --label tier=1 --remove-label old");
    expect([value.labels, value.group, value.resyncSeconds]).toEqual([{ env: "prod", tier: "1" }, "eu", 86400]);
    const { value: later } = await json("set one --no-group --resync-seconds 7200");
    expect([later.labels, later.group, later.resyncSeconds]).toEqual([value.labels, undefined, 7200]);
  });

  test("a paused cluster refuses a resync until it is resumed", async () => {
    expect((await json("pause one")).value.status.health).toBe("paused");
    expect(await run("resync one")).toMatchObject(failure(1, /paused; resume it first/));
    const { lastPass } = (await json("resume one")).value.status;
    expect((await json("resync one --wait")).value.status.lastPass.at > lastPass.at).toBe(true);
  });

  test("rotate --sealing-key lets the old key go", async () => {
    const key = newKey();
    await fleet.start({}, `${key},${fleet.key}`);
    expect((await json("rotate --sealing-key")).value).toEqual({ resealed: ["one"], failed: [] });
    fleet.key = key;
    await fleet.start({ doorbellUrl: `https://127.0.0.1:${deadPort}` });
    expect((await json("resync one --wait")).value.status.health).toBe("healthy");
  });

  test("an unreachable doorbell is a warning, and status and list say that the schedule does the work", async () => {
    const two = fleet.clusters[1];
    const added = await run(`add two ${as(1)} --resync-seconds 2 --label env=test`);
    expect(added).toMatchObject(failure(0, /warning: the doorbell was not heard.*works by schedule/));
    await two.apply([namespaceNamed("shop"), gateway("shop")]);
    await expectNewRouteServed(two, "scheduled");

    const reader = `--token-file ${await fleet.file("token", `${READ_TOKEN}\n`)}`;
    expect((await run(`status two ${reader}`, { WAKEGATE_TOKEN: "" })).stdout).toContain(
      "works by schedule, every 2 s",
    );
    expect((await run("list")).stdout).toMatch(
      /^NAME .*\none +healthy +heard .*\ntwo +healthy +not heard \(by schedule\)/,
    );
    expect((await json("list --selector env!=prod,!tier")).value.map(({ name }) => name)).toEqual(["two"]);
  });

  test("remove --uninstall takes away all that Wakegate made, and nothing else", async () => {
    const [one] = fleet.clusters;
    const routePath = pathTo("httproutes", "shop", "first");
    const foreign = await eventually(async () => {
      const { metadata, status } = await one.request("GET", routePath);
      const entry = { ...status.parents[0], controllerName: "example.com/other" };
      await one.request("PATCH", `${routePath}/status`, { metadata, status: { parents: [...status.parents, entry] } });
      return entry;
    });
    expect(await run(`remove one --uninstall ${as(1)}`)).toMatchObject(failure(2, /another cluster than one/));
    expect(await exists(one, pathTo("deployments", "shop", "gw-wakegate"))).toBe(true);

    const { objects } = (await json(`remove one --uninstall ${as(0)}`)).value;
    expect(objects[0].object).toBe("ValidatingWebhookConfiguration/wakegate-doorbell");
    const deleted = objects.filter(({ outcome }) => outcome === "deleted").map(({ object }) => object.split("/")[0]);
    expect(deleted).toEqual(expect.arrayContaining(manifests(DEFAULT_SETTINGS).map(({ kind }) => kind)));
    for (const plural of ["deployments", "services", "secrets"]) {
      const ours = await one.request(
        "GET",
        `${pathTo(plural, "")}?labelSelector=app.kubernetes.io/managed-by=wakegate`,
      );
      expect(ours.items).toEqual([]);
    }
    for (const path of [WEBHOOK, SYSTEM, pathTo("gatewayclasses", "", "wakegate")])
      expect(await exists(one, path)).toBe(false);
    expect(await exists(one, pathTo("services", "shop", "web"))).toBe(true);
    expect((await one.request("GET", routePath)).status.parents).toEqual([foreign]);
    const { status } = await one.request("GET", pathTo("gateways", "shop", "gw"));
    expect(status).toEqual({ conditions: Array(2).fill(expect.objectContaining({ status: "Unknown" })) });
    expect(await run("status one")).toMatchObject(failure(1, /no cluster is named one/));
  });

  test("remove alone says what stays, and touches nothing", async () => {
    const two = fleet.clusters[1];
    expect((await run("remove two")).stdout).toMatch(/proxies.*keep serving.*webhook.*the token/s);
    for (const path of [WEBHOOK, pathTo("deployments", "shop", "gw-wakegate")])
      expect(await exists(two, path)).toBe(true);
    expect((await json("list")).value).toEqual([]);
  });
});

describe("mistakes", () => {
  test.each([
    // 0.0.0.0 is not a loopback name, yet a connection to it would stay on this machine.
    [`list --url http://0.0.0.0:${deadPort}`, {}, 2, /refusing to send the token .* plain http/],
    [`list --url http://127.0.0.1:${deadPort}`, {}, 1, /cannot reach the admin API/],
    ["list", { WAKEGATE_TOKEN: "" }, 2, /WAKEGATE_TOKEN or with --token-file/],
    ["list", { WAKEGATE_TOKEN: `${ADMIN_TOKEN}\nmore` }, 2, /one token and nothing else/],
    ["list", { WAKEGATE_TOKEN: "not-the-right-token" }, 1, /valid bearer token/],
    ["status ../installation", {}, 2, /lower-case letters/],
    ["set one --label env", {}, 2, /key=value/],
    ["rotate", {}, 2, /name or --sealing-key/],
  ])("mistake %# is refused with its cause", async (line, env, code, message) => {
    expect(await run(line, env)).toMatchObject(failure(code, message));
  });

  test("help gives examples", async () => {
    expect((await runCommand(["cluster", "add", "--help"])).stdout).toContain("wakegate cluster add prod --kubeconfig");
  });
});
