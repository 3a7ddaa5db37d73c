import { type KubeObject, namespaceOf } from "../../../common/kube-object.ts";
import { portNumber } from "../../../common/name-formats.ts";
import { isUnheard, type Offer } from "../../../common/offers.ts";
import { isProblem, Problem } from "../../../common/problem.ts";
import type { Handler, RemoteExposure } from "../../model/routes.ts";
import type { HopWay, Upstream } from "../../model/upstreams.ts";
import { hopAuthority, keyIdOf } from "../../routing/hops.ts";
import { loadAuthorities } from "../../snapshot/authorities.ts";
import { recordOf } from "../../snapshot/exposure-records.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import type { ReferenceGrants } from "../../snapshot/reference-grants.ts";
import { hostUpstream, verifiedTls } from "../../values/host-upstreams.ts";
import { preciseHostname } from "../../values/schemas.ts";
import { hopSecrets } from "./keys.ts";
import { isStream, parseExposure, SUSPENDED } from "./request.ts";
import type { ExposureSpec } from "./schema.ts";

type Hops = Extract<Offer["target"], object>["hops"];

/** An offer that can be followed. */
interface Link {
  remote: RemoteExposure;
  upstream: Upstream;
  /** A status does not record it. The other cluster's proxies then judge alone. */
  hops: Hops | "unknown";
}

/** The consumer's side of links: what other clusters offer to this one. */
export class RemoteExposures {
  /** Those that were asked about. */
  readonly clusters = new Set<string>();
  readonly #index: ObjectIndex;
  readonly #targets: Map<string, Offer["target"]>;
  readonly #backends = new Map<KubeObject, Upstream | Problem>();

  constructor(index: ObjectIndex) {
    const entries = [...(index.snapshot.offers ?? [])].flatMap(([cluster, offered]) =>
      offered.map((offer): [string, Offer["target"]] => [
        `${cluster}/${offer.namespace}/${offer.name} ${offer.consumerNamespace}`,
        offer.target,
      ]),
    );
    this.#index = index;
    this.#targets = new Map(entries);
  }

  handler(exposure: KubeObject, spec: ExposureSpec, grants: ReferenceGrants): Handler | Problem {
    const link = this.#link(exposure, spec, grants);
    if (isProblem(link)) return link;
    const { remote, upstream, hops } = link;
    const hop = spec.exposureRef?.secretRef && this.#hop(exposure, spec, link);
    if (spec.mode === "local") return isProblem(hop) ? hop : { upstream, remote };
    if (typeof hops === "object" && hops.only) {
      return invalid(remote, "has mode linked, so only routes can use it. Set mode local and a secretRef here.");
    }
    return { upstream, remote, unreachable: isProblem(hop) ? hop : undefined };
  }

  /** An Exposure as a route's backend. While its link does not hold, it is one without an address. */
  backend(exposure: KubeObject, grants: ReferenceGrants): Upstream | Problem {
    const backend = this.#backends.get(exposure) ?? this.#backend(exposure, grants);
    this.#backends.set(exposure, backend);
    return backend;
  }

  #backend(exposure: KubeObject, grants: ReferenceGrants): Upstream | Problem {
    const id = `${namespaceOf(exposure)}/${exposure.metadata.name}`;
    const spec = parseExposure(exposure);
    if (isProblem(spec)) return new Problem("BackendNotFound", `Exposure ${id} is not valid: ${spec.message}`);
    if (!spec.exposureRef?.secretRef) {
      return new Problem("InvalidKind", `Exposure ${id} needs spec.exposureRef with a secretRef to be a backend.`);
    }
    const target = targetOf(exposure, spec).id;
    const bare = { name: `exposure:${id}`, service: "", protocol: "http1", takesPolicy: false, pods: [] } as const;
    const { offline, offers } = this.#index.snapshot;
    if (offline && !offers && !spec.suspend) return { ...bare, hop: { target } };
    const link = spec.suspend ? SUSPENDED : this.#link(exposure, spec, grants);
    const way = isProblem(link) ? link : this.#hop(exposure, spec, link);
    const reached = isProblem(link) || isProblem(way) ? undefined : link.upstream;
    const hop = { target, way: isProblem(way) ? new Problem(way.reason, `Exposure ${id}: ${way.message}`) : way };
    return { ...bare, ...reached, name: bare.name, hop };
  }

  #link(exposure: KubeObject, spec: ExposureSpec, grants: ReferenceGrants): Link | Problem {
    const found = this.#find(exposure, targetOf(exposure, spec));
    if (isProblem(found)) return found;
    const { remote } = found;
    const ref = spec.exposureRef?.caCertificateRef;
    const lookups = { index: this.#index, grants, wrongKind: "InvalidTarget" };
    const { pem, unresolved } = loadAuthorities(exposure, ref ? [{ group: "", ...ref }] : [], lookups);
    if (unresolved[0]) return new Problem("LinkDenied", unresolved[0].message);
    if (ref && !remote.tls) return invalid(remote, "is published without HTTPS, so caCertificateRef cannot be met.");
    const upstream = upstreamOf(remote, isStream(spec), pem || undefined);
    return isProblem(upstream) ? upstream : { ...found, upstream };
  }

  #hop(exposure: KubeObject, spec: ExposureSpec, { remote, hops }: Link): HopWay | Problem {
    const { secretRef, allowPlainText } = spec.exposureRef ?? {};
    const { within } = targetOf(exposure, spec);
    const denied = (fault: string): Problem => new Problem("LinkDenied", `Exposure ${remote.exposure} ${fault}`);
    if (!remote.tls && !allowPlainText) {
      return invalid(remote, "is published without HTTPS. Give it an HTTPS listener, or set allowPlainText.");
    }
    const secrets = hopSecrets(exposure, secretRef?.name ?? "", within, this.#index);
    if (isProblem(secrets)) return secrets;
    if (!hops) return denied("takes no requests from routes. Its ExposureLink needs a secretRef with a valid key.");
    const [secret = ""] = secrets;
    if (hops !== "unknown" && !hops.keyIds.includes(keyIdOf(secret))) {
      return denied(`has another key than the one in Secret ${namespaceOf(exposure)}/${secretRef?.name}.`);
    }
    return { authority: hopAuthority(within, remote.host ?? ""), secret };
  }

  #find(consumer: KubeObject, { cluster, id }: Target): Omit<Link, "upstream"> | Problem {
    const { offers, offline } = this.#index.snapshot;
    this.clusters.add(cluster);
    if (!offers || isUnheard(offers.get(cluster) ?? [])) {
      // Not knowing must not cut the traffic that the last pass allowed.
      const { forwardsTo } = recordOf(consumer);
      if (!offline && forwardsTo?.exposure === id) return { remote: forwardsTo, hops: "unknown" };
    }
    if (!offers) {
      const cause = offline ? "from files" : "without the registry";
      return new Problem("LinkDenied", `The link to Exposure ${id} cannot be checked ${cause}.`);
    }
    const target = this.#targets.get(`${id} ${namespaceOf(consumer)}`);
    if (!target) {
      const message = `Exposure ${id} is not offered here. That needs an ExposureLink beside it that names this cluster and namespace ${namespaceOf(consumer)}, and both clusters in one registry group.`;
      return new Problem("LinkDenied", message);
    }
    if (target === "NotReady") return new Problem("ServiceMissing", `Exposure ${id} is not published now.`);
    if (target === "Chain") {
      return new Problem("InvalidTarget", `Exposure ${id} forwards to another itself. Chains and cycles are refused.`);
    }
    const { hops, ...place } = target;
    return { remote: { exposure: id, ...place }, hops };
  }
}

interface Target {
  cluster: string;
  /** `namespace/name`. */
  within: string;
  /** `cluster/namespace/name`. */
  id: string;
}

function targetOf(exposure: KubeObject, { exposureRef }: ExposureSpec): Target {
  const { cluster = "", namespace = namespaceOf(exposure), name } = exposureRef ?? {};
  return { cluster, within: `${namespace}/${name}`, id: `${cluster}/${namespace}/${name}` };
}

function invalid({ exposure }: RemoteExposure, fault: string): Problem {
  return new Problem("InvalidTarget", `Exposure ${exposure} ${fault}`);
}

function upstreamOf(remote: RemoteExposure, wantsStream: boolean, authorities: string | undefined): Upstream | Problem {
  const { address, host, port, tls } = remote;
  // A raw connection to an HTTP listener would reach every other host on it too.
  if (wantsStream !== (host === undefined)) {
    const offered = wantsStream ? "http or ws" : "tcp or ssh";
    return invalid(remote, `is published for ${offered}, so spec.protocol must be too.`);
  }
  if (!preciseHostname.optional().safeParse(host).success || !portNumber.safeParse(port).success) {
    return invalid(remote, "offers a host or port that is not valid.");
  }
  const verified = tls && host ? verifiedTls(host, authorities) : undefined;
  const upstream = hostUpstream(address, port, host ? "http1" : "stream", verified);
  return isProblem(upstream) ? invalid(remote, `offers an address that is refused: ${upstream.message}`) : upstream;
}
