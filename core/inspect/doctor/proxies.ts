import pLimit from "p-limit";
import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { PROXY_LABEL } from "../../common/names.ts";
import { counted } from "../../common/phrases.ts";
import { isIngressClass, placementKey, proxyKeyOf } from "../../common/placement.ts";
import { askPod, isReady, isRunning, portToAsk } from "../../delivery/pods.ts";
import { revisionIn } from "../../delivery/secrets.ts";
import type { PodReport } from "../../delivery/status-port.ts";
import { PODS } from "../../kube/builtin.ts";
import type { Connection } from "../../kube/http.ts";
import { list } from "../../kube/list.ts";
import { envoyVersionsOf } from "../../reconcile/pass/versions.ts";
import { ownedSelector } from "../../snapshot/sources.ts";
import { trim } from "../../snapshot/trim.ts";
import { addressProblem } from "../../translate/index.ts";
import type { Deployed } from "../../translate/model/proxies.ts";
import type { Inspected } from "../subject/open.ts";
import { checksOf, listed } from "./checks.ts";
import type { Check } from "./schema.ts";

type Reports = ReadonlyMap<KubeObject, PodReport | undefined>;

const { ok, warning, failed, unknown } = checksOf("proxies");

const CONCURRENT_REQUESTS = 32;
// A firewalled pod costs a second, and a worker has 20 for its whole answer.
const ASKING_MS = 8_000;

/** What the pods should have loaded. The newest translation may be a moment ahead of it. */
function storedRevision({ plan }: Deployed): string | undefined {
  const head = plan.live.get("head");
  return (head && revisionIn(head)) || undefined;
}

function readiness({ site, proxy }: Deployed, name: string, pods: KubeObject[]): Check[] {
  const ready = pods.filter((pod) => isRunning(pod) && isReady(pod)).length;
  const fix =
    site.infrastructure?.ownService && pods.length === 0
      ? "Run pods from the template that `wakegate pod-template` prints."
      : `See why with: kubectl -n ${proxy.namespace} describe replicasets,pods -l ${PROXY_LABEL}=${proxy.id}`;
  if (ready === 0) return [failed(`${name} has no ready pod.`, fix)];
  return ready < pods.length ? [warning(`${name} has ${ready} of ${pods.length} pods ready.`, fix)] : [];
}

function loading({ proxy }: Deployed, name: string, pods: KubeObject[], revision: string, reports: Reports): Check[] {
  const logsOf = ({ metadata }: KubeObject): string =>
    `kubectl -n ${proxy.namespace} logs ${metadata.name} --all-containers`;
  const rejecting = pods.find((pod) => reports.get(pod)?.rejected?.revision === revision);
  if (rejecting) {
    const reason = reports.get(rejecting)?.rejected?.reason;
    const fix = `Undo the last change, which \`wakegate history\` shows. Envoy's log: ${logsOf(rejecting)}`;
    return [failed(`${name}: Envoy rejected its configuration: ${reason}`, fix)];
  }
  const behind = pods.filter((pod) => reports.get(pod) && reports.get(pod)?.loaded !== revision);
  if (!behind[0]) return [];
  const fix = `The kubelet delivers it within about a minute. If this lasts, read: ${logsOf(behind[0])}`;
  return [warning(`${name}: ${behind.length} of ${pods.length} pods have not loaded revision ${revision}.`, fix)];
}

function proxyFindings(deployed: Deployed, pods: KubeObject[], reports: Reports): Check[] {
  const { gateways, problem } = deployed.proxy;
  const name = `The proxy of ${listed(gateways.map(refKey))}`;
  const revision = storedRevision(deployed);
  const undeliverable = problem
    ? [failed(`${name}: ${problem.message}`, "Spread its routes and certificates over more Gateways.")]
    : [];
  if (revision === undefined) {
    const fix = "No pass has written it. Check that Wakegate runs, and read the errors in `wakegate history`.";
    return [...undeliverable, failed(`${name} has no configuration.`, fix)];
  }
  return [...undeliverable, ...readiness(deployed, name, pods), ...loading(deployed, name, pods, revision, reports)];
}

function addressFindings({ site, plan }: Deployed): Check[] {
  const problem = site.problem ?? addressProblem(site);
  if (!problem) return [];
  const service = `kubectl -n ${plan.namespace} describe service ${site.service?.metadata.name ?? site.serviceName}`;
  const fix = `See why with: ${service}. Without a load balancer, set another service.type in the ProxyProfile.`;
  return [failed(`${objectKey(site.gateway)}: ${problem.message}`, fix)];
}

async function askAll(connection: Connection, pods: KubeObject[], now: () => number): Promise<Reports> {
  const deadline = now() + ASKING_MS;
  const ask = async (pod: KubeObject): Promise<[KubeObject, PodReport | undefined]> => [
    pod,
    now() < deadline ? await askPod(connection, pod) : undefined,
  ];
  return new Map(await pLimit(CONCURRENT_REQUESTS).map(pods, ask));
}

function silence(reports: Reports): Check[] {
  const silent = [...reports].filter(([pod, report]) => isReady(pod) && !report).map(([pod]) => pod);
  if (silent.length === 0) return [];
  const ports = [...new Set(silent.map(portToAsk))].sort().join(" and ");
  const fix = `Let the API server reach the pods on port ${ports}, and use credentials that may get pods/proxy.`;
  return [unknown(`Cannot ask what is loaded by ${listed(silent.map(objectKey))}.`, fix)];
}

function unserved({ translation, deployed }: Inspected): Check[] {
  const served = new Set([...deployed.values()].map(({ site }) => objectKey(site.gateway)));
  return translation.diagnostics
    .filter(({ severity, object }) => severity === "error" && object.kind === "Gateway" && !served.has(refKey(object)))
    .map(({ object, message }) => failed(`${refKey(object)} has no proxy: ${message}`, "Correct that Gateway."));
}

export async function checkProxies(
  connection: Connection,
  inspected: Inspected,
  controllerName: string,
  now: () => number,
): Promise<Check[]> {
  const sites = [...inspected.deployed.values()];
  const proxies = [...new Map(sites.map((each) => [each.proxy, each])).values()];
  const { items } = await list(connection, PODS, { labelSelector: ownedSelector(controllerName), keep: trim });
  const byProxy = Map.groupBy(
    items.filter(({ metadata }) => !metadata.deletionTimestamp),
    proxyKeyOf,
  );
  const podsOf = ({ proxy }: Deployed): KubeObject[] => byProxy.get(placementKey(proxy)) ?? [];
  const reports = await askAll(connection, proxies.flatMap(podsOf).filter(isRunning), now);

  const findings = [
    ...unserved(inspected),
    ...proxies.flatMap((each) => proxyFindings(each, podsOf(each), reports)),
    ...sites.flatMap(addressFindings),
    ...silence(reports),
  ];
  const versions = envoyVersionsOf(items);
  const running =
    versions.length > 0 ? [checksOf("cluster").ok(`The proxy pods run Envoy ${versions.join(", ")}.`)] : [];
  if (findings.length > 0) return [...findings, ...running];
  if (sites.length === 0) return [ok("Nothing needs a proxy yet.")];
  const gateways = sites.filter(({ site }) => !isIngressClass(site.gateway)).length;
  const classes = sites.length - gateways;
  const totals = [
    ...(gateways > 0 ? [counted(gateways, "Gateway")] : []),
    ...(classes > 0 ? [counted(classes, "IngressClass")] : []),
    counted(reports.size, "pod"),
  ];
  return [
    ok(`Every proxy has an address, and ready pods that have loaded their configuration (${totals.join(", ")}).`),
    ...running,
  ];
}
