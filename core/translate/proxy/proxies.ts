import { type KubeObject, refOf } from "../../common/kube-object.ts";
import { clip, type Problem } from "../../common/problem.ts";
import { CAPACITY_BYTES, readHead, renderBundle } from "../../delivery/bundle.ts";
import type { EnvoyConfig } from "../../delivery/envoy-config.ts";
import { heldVolume, type NextVolume, nextVolume } from "../../delivery/secrets.ts";
import type { PodAnswer } from "../../delivery/status-port.ts";
import type { ProxyPlan, RenderedProxy } from "../model/proxies.ts";
import { applyPatches } from "../patches/apply.ts";
import { renderWorkload } from "./deployment.ts";
import { patchesOf, renderSecrets } from "./secrets.ts";
import { followingService, renderService } from "./service.ts";

export function renderProxy(plan: ProxyPlan, rendered: EnvoyConfig, pods: readonly PodAnswer[] = []): RenderedProxy {
  const patches = patchesOf(plan);
  const { envoy, patching } = patches.length > 0 ? applyPatches(rendered, patches, plan.sites) : { envoy: rendered };
  const bundle = renderBundle(envoy);
  const { volume, excessBytes }: NextVolume = patching?.problem
    ? { volume: heldVolume(plan.live, bundle) }
    : nextVolume(plan.live, bundle, pods);
  const revision = readHead(volume)?.revision ?? "";
  const problem = excessBytes ? tooLarge(excessBytes) : patching?.problem && missed(patching.problem, revision);
  const ports = problem ? "storedPorts" : "ports";
  const managed = plan.sites.flatMap((site) => {
    const { infrastructure } = site;
    return infrastructure && !infrastructure.ownService ? [{ site, infrastructure }] : [];
  });
  const [first] = managed;
  return {
    id: plan.id,
    namespace: plan.namespace,
    gateways: plan.sites.map(({ gateway }) => refOf(gateway)),
    envoy,
    ...(patching && { patching }),
    revision,
    secrets: renderSecrets(plan, volume, ports),
    workload: first ? renderWorkload(plan, (plan.sole ? first.infrastructure : first.site.gatewayClass).profile) : [],
    services: [
      ...managed
        .filter(({ site }) => !site.move?.holdsService)
        .map(({ site, infrastructure }) => renderService(plan, site, infrastructure, site[ports])),
      ...plan.sites.flatMap((site) => followingService(plan, site, site[ports]) ?? []),
    ],
    kept: plan.kept,
    replaced: [],
    ...(problem && { problem }),
  };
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
export function objectsOf({ secrets: { slots, head }, workload, services }: RenderedProxy): KubeObject[] {
  return [...slots, ...(head ? [head] : []), ...workload, ...services];
}
