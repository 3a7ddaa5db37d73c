import { fieldsOf, type KubeObject, objectKey } from "../../../core/common/kube-object.ts";
import { placementKey, proxyKeyOf } from "../../../core/common/placement.ts";
import { isReady, isRunning, loadResultIn, portToAsk } from "../../../core/delivery/pods.ts";
import { podReportSchema, REPORT_PATH } from "../../../core/delivery/status-port.ts";
import { deployedAs } from "../../../core/inspect/explain/prediction.ts";
import { openSubject } from "../../../core/inspect/subject/open.ts";
import type { Subject } from "../../../core/inspect/subject/subject.ts";
import type { Deployed } from "../../../core/translate/model/proxies.ts";
import { poll } from "../../../infra/local/poll.ts";
import type { Emulation } from "../../local/emulation.ts";

/** A pod that has loaded a Gateway's configuration, or why none ever will. */
export type LoadedProxy = { host: string; ports: Deployed["site"]["ports"] } | { problem: string };

async function proxyOf(deployed: Deployed | undefined, pods: readonly KubeObject[]): Promise<LoadedProxy> {
  if (!deployed) return { problem: "the emulation does not serve the Gateway" };
  const { proxy, site } = deployed;
  if (proxy.problem) return { problem: `no proxy gets this configuration: ${proxy.problem.message}` };
  const pod = pods.find((each) => proxyKeyOf(each) === placementKey(proxy) && isRunning(each));
  if (!pod) throw new Error(`${objectKey(site.gateway)} has no running pod`);
  const host = String(fieldsOf(pod.status).podIP);
  // The emulation's API server cannot reach pods, so no status tells this.
  const answer = await fetch(`http://${host}:${portToAsk(pod)}${REPORT_PATH}`, { headers: { connection: "close" } });
  const result = loadResultIn(podReportSchema.parse(await answer.json()), proxy.revision);
  if (result?.outcome === "rejected") return { problem: `Envoy rejected the configuration: ${result.reason}` };
  if (!result || !isReady(pod))
    throw new Error(`the pod of ${objectKey(site.gateway)} has not loaded its configuration`);
  return { host, ports: site.ports };
}

/** Waits until each of these Gateways' proxies runs what the emulation's objects now ask for. */
export function awaitProxies(
  gateways: readonly string[],
  subject: Subject,
  { cluster, signal }: Emulation,
): Promise<Map<string, LoadedProxy>> {
  async function check(): Promise<Map<string, LoadedProxy>> {
    const inspected = await (await openSubject(subject))();
    const { items } = await cluster.request<{ items: KubeObject[] }>("GET", "/api/v1/pods");
    const proxies = gateways.map(async (key) => [key, await proxyOf(deployedAs(inspected, key), items)] as const);
    return new Map(await Promise.all(proxies));
  }
  return poll("the proxies", check, signal);
}
