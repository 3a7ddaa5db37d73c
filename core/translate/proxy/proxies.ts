import { type KubeObject, refOf } from "../../common/kube-object.ts";
import { MANIFEST_VERSION } from "../../common/manifest-version.ts";
import { clip, type Problem } from "../../common/problem.ts";
import { CAPACITY_BYTES, readHead, renderBundle } from "../../delivery/bundle.ts";
import type { EnvoyConfig } from "../../delivery/envoy-config.ts";
import { heldVolume, type NextVolume, nextVolume, storedVolume } from "../../delivery/secrets.ts";
import type { PodAnswer } from "../../delivery/status-port.ts";
import type { ProxyPlan, RenderedProxy } from "../model/proxies.ts";
import { applyPatches } from "../patches/apply.ts";
import { accessInUse, renderAccess } from "./access.ts";
import { renderWorkload } from "./deployment.ts";
import { asItRuns, lostProblem } from "./lost-policies.ts";
import { podsRecordOf } from "./pod-version.ts";
import { patchesOf, renderSecrets } from "./secrets.ts";
import { correctedService, followingService, renderService } from "./service.ts";
import { unseenGuard } from "./unseen-guards.ts";

export function renderProxy(plan: ProxyPlan, rendered: EnvoyConfig, pods: readonly PodAnswer[] = []): RenderedProxy {
  const patches = patchesOf(plan);
  const { envoy, patching } = patches.length > 0 ? applyPatches(rendered, patches, plan.sites) : { envoy: rendered };
  const bundle = renderBundle(envoy);
  const lost = lostProblem(plan);
  const unseen = unseenGuard(plan, bundle);
  const obstacle = lost ?? unseen ?? patching?.problem;
  // A bundle that lacks a policy may lack its keys too, which does not mean that they are revoked.
  const { volume, excessBytes }: NextVolume = obstacle
    ? { volume: lost || unseen ? storedVolume(plan.live) : heldVolume(plan.live, bundle) }
    : nextVolume(plan.live, bundle, pods);
  const revision = readHead(volume)?.revision ?? "";
  const problem = excessBytes ? tooLarge(excessBytes) : obstacle && missed(obstacle, revision);
  const ports = problem ? "storedPorts" : "ports";
  const managed = plan.sites.flatMap((site) => {
    const { infrastructure } = site;
    return infrastructure && !infrastructure.ownService ? [{ site, infrastructure }] : [];
  });
  const [first] = managed;
  const profile = first && (plan.sole ? first.infrastructure : first.site.gatewayClass).profile;
  const workload = profile ? renderWorkload(plan, profile) : [];
  const access = profile ? renderAccess(plan, profile) : [];
  const version = workload[0] ? podsRecordOf(workload[0]).version : MANIFEST_VERSION;
  const proxy: RenderedProxy = {
    id: plan.id,
    namespace: plan.namespace,
    gateways: plan.sites.map(({ gateway }) => refOf(gateway)),
    envoy,
    ...(patching && { patching }),
    revision,
    secrets: renderSecrets(plan, volume, ports),
    access,
    workload,
    ...(version !== MANIFEST_VERSION && { keptVersion: version }),
    services: [
      ...managed
        .filter(({ site }) => !site.move?.holdsService)
        .map(({ site, infrastructure }) => renderService(plan, site, infrastructure, site[ports])),
      ...plan.sites.flatMap((site) => followingService(plan, site, site[ports]) ?? correctedService(plan, site) ?? []),
    ],
    kept: profile && access.length === 0 ? [...plan.kept, ...accessInUse(plan)] : plan.kept,
    replaced: [],
    ...(problem && { problem }),
  };
  return lost ? asItRuns(proxy, plan) : proxy;
}

function missed({ reason, message }: Problem, revision: string): NonNullable<RenderedProxy["problem"]> {
  const effect = revision
    ? "The proxy keeps its last configuration, and gets no changes."
    : "The proxy has no earlier configuration, so it serves nothing.";
  return { reason, message: clip(`${message} ${effect}`) };
}

function tooLarge(bytes: number): NonNullable<RenderedProxy["problem"]> {
  const message = `The proxy's configuration takes ${bytes} bytes compressed, over the limit of ${CAPACITY_BYTES}, so changes are not delivered. Move routes or certificates to another Gateway.`;
  return { reason: "ConfigurationTooLarge", message, bytes };
}

/** All that is written for a proxy. */
export function objectsOf({ secrets: { slots, head }, access, workload, services }: RenderedProxy): KubeObject[] {
  return [...slots, ...(head ? [head] : []), ...access, ...workload, ...services];
}
