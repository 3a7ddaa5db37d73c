import pLimit from "p-limit";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { addCluster } from "../../core/store/clusters.ts";
import { ADMIN_TOKEN, call, kubeconfigFor, untilAsleep, useSurroundings, variablesFor } from "../support/deployment.ts";
import { startFunctionUrl, startLambda, startPoller } from "../support/lambda.ts";
import { gateway, namespaceNamed, route, service } from "../support/passes.ts";
import { startWorker, trustInWorkerd } from "../support/workerd.ts";
import { textsOf, useConsole } from "./browser.ts";

const world = useSurroundings(["east"]);
const deployment = { url: undefined, table: undefined };
const open = useConsole(() => deployment.url);

/** Each starts a deployment's bundles, and gives its address. */
const RUNTIMES = {
  async Lambda() {
    const queue = await world.sqs.newQueue();
    const variables = variablesFor(world, deployment.table, queue);
    const [http, worker] = await Promise.all(
      ["http", "worker"].map((name) => startLambda(name, world.folder, variables)),
    );
    const [front, poller] = [await startFunctionUrl(http, world.tls), startPoller(worker, queue)];
    onTestFinished(async () => {
      front.stop();
      await poller.stop().finally(() => Promise.all([http.stop(), worker.stop()]));
    });
    return front.url;
  },
  async Workers() {
    const bindings = variablesFor(world, deployment.table);
    const worker = await startWorker(world.folder, { bindings, tls: world.tls, hasQueue: true });
    onTestFinished(worker.stop);
    return worker.url;
  },
};

beforeAll(async () => {
  const [cluster] = world.clusters;
  await trustInWorkerd(world.folder, [cluster.ca]);
  await cluster.apply([namespaceNamed("shop"), service("shop", "old"), service("shop", "new"), gateway("shop")]);
  deployment.table = await world.store.newTable();
  const names = Array.from({ length: 999 }, (_, index) => `edge-${index}`);
  await pLimit(16).map(names, (name) =>
    addCluster(deployment.table, { id: name, name, resyncSeconds: 3600 }, Date.now()),
  );
});

describe.each(Object.keys(RUNTIMES))("on %s", (runtime) => {
  test("an operator finds one of 1,000 clusters, pauses it, and follows a change", { timeout: 180_000 }, async () => {
    const [cluster] = world.clusters;
    const api = (...args) => call(world, deployment, ...args);
    deployment.url = await RUNTIMES[runtime]();
    await cluster.apply(route("shop", "home", "old"));
    // The two deployments seal credentials with different keys.
    const kubeconfig = kubeconfigFor(cluster, { token: cluster.token });
    const isKnown = (await api("GET", "/v1/clusters/east")).status === 200;
    const registered = await (isKnown
      ? api("PUT", "/v1/clusters/east/credentials", { kubeconfig })
      : api("POST", "/v1/clusters", { name: "east", kubeconfig }));
    expect(registered.body).toMatchObject({ id: cluster.id });
    await untilAsleep(deployment, cluster);

    const page = await open({ token: ADMIN_TOKEN, ignoreHTTPSErrors: true });
    await textsOf(page.locator(".tile strong")).toEqual(["1,000", "0", "0", "999", "0", "1"]);
    await page.getByRole("searchbox").fill("east");
    await page.getByRole("link", { name: "east" }).click();
    const backends = page.getByRole("list", { name: "Backends" }).locator("strong");
    await textsOf(backends).toEqual(["shop/old"]);
    await page.getByRole("button", { name: "Pause" }).click();
    await page.getByText("No change is waiting.").waitFor();

    await cluster.apply(route("shop", "home", "new"));
    await page.getByRole("link", { name: "explain" }).click();
    await page.getByLabel("URL").fill("http://home.example.com/");
    await page.keyboard.press("Enter");
    const change = expect.stringMatching(/shop\/old.*shop\/new/);
    await textsOf(page.getByRole("region", { name: "Waiting" }).locator("li").first()).toEqual([change]);
    await page.getByRole("button", { name: "Resume" }).click();
    await page.getByRole("link", { name: "history" }).click();
    await textsOf(page.getByRole("list", { name: "Traffic" }).locator("li")).toEqual([change]);
    await untilAsleep(deployment, cluster);
  });
});
