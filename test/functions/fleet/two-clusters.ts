import { expect } from "vitest";
import { forward, startListener } from "../../../infra/local/sockets.ts";
import { eventually, pathTo } from "../../support/passes.ts";

/** For a cluster without a doorbell, whose resync is a day away. */
export async function resyncUntil(api, name: string, check) {
  await eventually(async () => {
    if (!(await api.statusOf(name)).running) await api("POST", `/v1/clusters/${name}/resync`);
    await check();
  });
  await eventually(async () => expect((await api.statusOf(name)).running).toBe(false));
}

/** The network between the clusters: in the west, the address of the east's Gateway leads to its pod. */
export async function connectNetworks({ east, west }, gateway: string, port: number) {
  const { spec } = await east.request("GET", pathTo("services", "shop", `${gateway}-wakegate`));
  const { targetPort } = spec.ports.find((each) => each.port === port);
  const [pod] = (await east.request("GET", pathTo("pods", "shop"))).items;
  const wire = await startListener("127.0.0.1", 0, (socket) => forward(socket, pod.status.podIP, targetPort));
  const annotations = { "wakegate.dev/local-port": String(wire.port) };
  await west.apply({
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace: "default", name: "wire", annotations },
    spec: { clusterIP: spec.clusterIP, ports: [{ port }] },
  });
  return wire;
}
