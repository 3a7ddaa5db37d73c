import { sortedBy } from "../../common/collections.ts";
import { type Fields, type KubeObject, objectKey } from "../../common/kube-object.ts";
import { Problem } from "../../common/problem.ts";
import type { EnvoyConfig } from "../../delivery/envoy-config.ts";
import type { Deployed, Patching, SitePlan } from "../model/proxies.ts";
import { addsResource, type Patch } from "../profile/patches.ts";
import { type Budget, patched } from "./operations.ts";
import { mapTargets } from "./targets.ts";

const MAX_ADDED_CHARACTERS = 32_000_000;
/** What follows a site's prefix in the name of a listener or a route table. */
const PORT_NAME = /(?:udp-|quic-)?port-\d+$/;
const HOP_SUFFIX = /(?<=port-\d+)-hop-[\da-f]+$/;

type Sites = readonly Pick<SitePlan, "gateway" | "prefix">[];

interface Outcome {
  config: EnvoyConfig;
  /** Why it missed, at the first target where it did. */
  fault: string | undefined;
  isUsed: boolean;
}

/** How a patch names a Gateway or an IngressClass. */
function gatewayName(gateway: KubeObject): string {
  return objectKey(gateway).replace(/^Gateway\//, "");
}

function concerns({ gateway }: Patch, object: KubeObject): boolean {
  return gateway === undefined || gateway === gatewayName(object);
}

/** The patches that changed a Gateway's proxy, less those that are for another Gateway, by their position. */
export function patchesOn({ proxy: { patching }, site }: Deployed): [number, Patch][] {
  const all = [...(patching?.patches ?? []).entries()];
  return all.filter(([at, patch]) => patching?.applied.includes(at) && concerns(patch, site.gateway));
}

/** The result has every patch on each target that it fits, also when another has missed. */
export function applyPatches(
  rendered: EnvoyConfig,
  patches: readonly Patch[],
  sites: Sites,
): { envoy: EnvoyConfig; patching: Patching } {
  const budget = { left: MAX_ADDED_CHARACTERS };
  const misses: string[] = [];
  const applied: number[] = [];
  let envoy = rendered;
  for (const [at, patch] of patches.entries()) {
    const aimed = sites.filter(({ gateway }) => concerns(patch, gateway));
    if (aimed.length === 0) continue;
    const { config, fault, isUsed } = addsResource(patch)
      ? add(envoy, patch, budget)
      : change(envoy, patch, aimed, budget);
    envoy = config;
    if (isUsed) applied.push(at);
    if (fault && (!patch.optional || budget.left < 0)) misses.push(`patches[${at}] ${fault}.`);
  }
  const problem =
    misses.length > 0
      ? new Problem("PatchFailed", `In the class's ProxyProfile, ${misses.slice(0, 3).join(" ")}`)
      : undefined;
  return { envoy, patching: { patches, applied, rendered, problem } };
}

function add(config: EnvoyConfig, { type, name = "", operations }: Patch, budget: Budget): Outcome {
  const list = type === "Cluster" ? "clusters" : "listeners";
  const missed = (why: string): Outcome => ({ config, fault: `cannot add ${type} ${name}: ${why}`, isUsed: false });
  if (config[list].some((each) => each.name === name)) return missed("there is one already");
  const resource = patched({}, operations, budget);
  if (typeof resource === "string") return missed(resource);
  if ((resource.name ?? name) !== name) return missed("its value has another name");
  const all = sortedBy([...config[list], { name, ...resource }], (each) => each.name);
  return { config: { ...config, [list]: all }, fault: undefined, isUsed: true };
}

function change(before: EnvoyConfig, patch: Patch, sites: Sites, budget: Budget): Outcome {
  const { type, name: pattern, gateway, operations } = patch;
  const prefixes = new Set(sites.map(({ prefix }) => prefix));
  const isWanted = matching(pattern ?? "*");
  const isNamedByPort = ["Listener", "HttpConnectionManager", "RouteConfiguration"].includes(type);
  let [fault, isUsed]: [string | undefined, boolean] = [undefined, false];

  const config = mapTargets(before, type, (target, holder): Fields => {
    // A patch may be a guard, so hops meet their port's. Their connections have met the port's own already.
    const within = type === "Cluster" ? holder : holder.replace(HOP_SUFFIX, "");
    if ((type === "Listener" || type === "FilterChain") && within !== holder) return target;
    const prefix = within.replace(PORT_NAME, "");
    const isOfSite = prefixes.has(prefix);
    // The Gateways of a shared proxy have their clusters in common.
    if (gateway && type !== "Cluster" && !isOfSite && !prefixes.has("")) return target;
    const name = isNamedByPort ? within : String(target.name ?? "");
    if (!isWanted(name) && !(isNamedByPort && isOfSite && isWanted(name.slice(prefix.length)))) return target;
    const result = patched(target, operations, budget);
    if (typeof result === "string") fault ??= `does not fit ${type} ${name || `in ${within}`}: ${result}`;
    else isUsed = true;
    return typeof result === "string" ? target : result;
  });
  const isAbsent = pattern !== undefined && !isUsed;
  return { config, isUsed, fault: fault ?? (isAbsent ? `finds no ${type} named ${pattern}` : undefined) };
}

/** Each part between stars is found as early as it can be, so this never backtracks. */
function matching(pattern: string): (name: string) => boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  return (name) => {
    if (last === undefined) return name === first;
    let end = name.startsWith(first) ? first.length : -1;
    for (const part of middle) {
      const start = end === -1 ? -1 : name.indexOf(part, end);
      end = start === -1 ? -1 : start + part.length;
    }
    return end !== -1 && end <= name.length - last.length && name.endsWith(last);
  };
}
