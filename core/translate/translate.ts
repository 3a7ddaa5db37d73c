import { digest } from "../common/digest.ts";
import { REFERENCED_KINDS } from "../common/kinds.ts";
import { refKey, refOf } from "../common/kube-object.ts";
import { controllerKey, SYSTEM_NAMESPACE } from "../common/names.ts";
import type { TranslateSettings } from "../common/settings.ts";
import { attach, preview } from "./attach/attach.ts";
import { lostMatches } from "./attach/conflicts.ts";
import { withinCapacity } from "./capacity.ts";
import { collectorOf } from "./classes/collector.ts";
import { withRevocation } from "./classes/revocation.ts";
import { RemoteExposures } from "./inputs/exposure/remote.ts";
import { resolveExposures } from "./inputs/exposure/resolve.ts";
import { resolveGatewayApi } from "./inputs/gateway-api/resolve.ts";
import { strayObjects } from "./inputs/gateway-api/strays.ts";
import { Gateways } from "./inputs/gateways.ts";
import { resolveIngresses } from "./inputs/ingress/resolve.ts";
import type { Input } from "./inputs/input.ts";
import { resolveStaticRoutes } from "./inputs/static-route/resolve.ts";
import type { Gateway } from "./model/gateways.ts";
import type { Deployed, RenderedProxy } from "./model/proxies.ts";
import type { Snapshot } from "./model/snapshot.ts";
import type { Model, References, Translation } from "./model/translation.ts";
import { applyPolicies } from "./policies/apply.ts";
import { withRefusals } from "./policies/judges.ts";
import { deploy, proxiesOf } from "./proxy/deploy.ts";
import { type Lookups, lookupsIn } from "./snapshot/backends.ts";
import { ObjectIndex } from "./snapshot/object-index.ts";
import { mayLabelServices, needingLabel } from "./snapshot/routing-label.ts";
import { allDiagnostics } from "./status/diagnostics.ts";
import { observe } from "./status/observed.ts";
import { offersOf } from "./status/offers.ts";
import { statusesOf } from "./status/statuses.ts";
import { awaitingUpgrade } from "./status/upgrade-status.ts";

// snapshot ▸ inputs ▸ attach ▸ policies ▸ model ▸ envoy ▸ proxy ▸ status. Each stage reads only those before it.

/** A snapshot's model, which tells whether the snapshot lacks something before the costly stages run. */
export interface Resolution {
  readonly index: ObjectIndex;
  readonly model: Model;
  readonly references: References;
}

/** A model with its proxies. */
export interface Rendering extends Resolution {
  readonly deployed: ReadonlyMap<Gateway, Deployed>;
  readonly proxies: readonly RenderedProxy[];
  /** Whether traffic is moving between proxies, which goes by what their pods answer. */
  readonly isMoving: boolean;
  /** Those of the translation. */
  readonly dependencies: readonly string[];
}

/** A translation with what it was made from. */
export interface Translated {
  readonly rendering: Rendering;
  readonly translation: Translation;
}

const DEPENDED_ON_BY_NAME = new Set(["Service", "Namespace", "ConfigMap", "ClusterTrustBundle"]);

/** The same snapshot, in any order, gives the same result. A user's mistake shows in it and never throws. */
export function translate(snapshot: Snapshot, settings: TranslateSettings, now: Date): Translation {
  return report(render(resolve(snapshot, settings)), { now });
}

export function resolve(snapshot: Snapshot, settings: TranslateSettings): Resolution {
  return resolveIn(new ObjectIndex(snapshot, settings));
}

function resolveIn(index: ObjectIndex): Resolution {
  const remotes = new RemoteExposures(index);
  const lookups = lookupsIn(index, (exposure, grants) => remotes.backend(exposure, grants));
  const { inputs, ...resolved } = resolveInputs(lookups, remotes);
  const attached = attach(inputs);
  const { gateways, policies, diagnostics, dependencies } = applyPolicies(attached, resolved.routes, lookups);
  const model: Model = {
    ...resolved,
    gateways: gateways.map((gateway) => ({
      ...withRevocation(gateway, index),
      collector: collectorOf(gateway, lookups),
    })),
    ingresses: withRefusals(resolved.ingresses, diagnostics),
    policies,
    tlsPolicies: lookups.upstreams.tlsPolicies(),
    awaited: lookups.upstreams.awaited(),
    lostMatches: lostMatches(attached),
    diagnostics: inputs.flatMap((input) => input.diagnostics).concat(diagnostics),
    dependencies: [
      ...inputs.flatMap((input) => input.dependencies),
      ...dependencies,
      ...index.lookedUp(({ kind }) => DEPENDED_ON_BY_NAME.has(kind)).map(refKey),
      ...lookups.grants.consulted().map((name) => refKey({ kind: "ReferenceGrant", name })),
      refKey({ kind: "Namespace", name: SYSTEM_NAMESPACE }),
      controllerKey(digest(index.settings.controllerName)),
    ],
  };
  const objects = index.lookedUp(({ kind }) => REFERENCED_KINDS.has(kind));
  const clusters = [...remotes.clusters].sort();
  const services = index.lookedUp(({ kind }) => kind === "Service");
  const endpointServices = lookups.upstreams.endpointServices();
  return { index, model, references: { objects, services, endpointServices, clusters } };
}

/** The parts of the model that inputs give as they are. */
type Inputs = Omit<
  Model,
  "gateways" | "policies" | "tlsPolicies" | "awaited" | "lostMatches" | "diagnostics" | "dependencies"
> & { inputs: Input[] };

function resolveInputs(lookups: Lookups, remotes: RemoteExposures): Inputs {
  const gatewayApi = resolveGatewayApi(lookups);
  const { classes, routes, orphanedSets } = gatewayApi;
  const gateways = new Gateways(gatewayApi, lookups.index);
  const ingresses = resolveIngresses(gateways, lookups);
  const staticRoutes = resolveStaticRoutes(gateways, lookups);
  const others = [gatewayApi, ingresses, staticRoutes];
  const exposures = resolveExposures({ classes, routes, gateways, withOthers: preview(others), remotes }, lookups);
  return {
    inputs: [...others, exposures],
    classes,
    orphanedSets,
    routes,
    ingressClasses: ingresses.classes,
    ingresses: ingresses.ingresses,
    notes: ingresses.notes,
    strays: strayObjects({ classes, ingresses: ingresses.ingresses }, lookups.index),
    staticRoutes: staticRoutes.routes,
    exposures: exposures.exposures,
    exposureLinks: exposures.links,
  };
}

/** Renders Envoy's configuration and the objects of each proxy. */
export function render(whole: Resolution): Rendering {
  const { snapshot, settings } = whole.index;
  const withProxies = ({ index, model }: Resolution): Pick<Rendering, "index" | "model" | "deployed"> => ({
    index,
    model,
    deployed: deploy(model.gateways, snapshot, settings),
  });
  const { index, model, deployed } = withinCapacity(withProxies(whole), snapshot.objects, (refusals) =>
    withProxies(resolveIn(new ObjectIndex(snapshot, settings, refusals))),
  );
  const isMoving = [...deployed].some(([{ successor }, { next }]) => successor ?? next);
  const proxies = proxiesOf(deployed);
  const homes = proxies.map(({ namespace }) => refKey({ kind: "Namespace", name: namespace }));
  // What was left out for lack of room may fit after a change.
  const dependencies = [...new Set([...whole.model.dependencies, ...model.dependencies, ...homes])].sort();
  return { index, model, references: whole.references, deployed, proxies, isMoving, dependencies };
}

export interface ReportOptions {
  now: Date;
  /** When conditions change. The default is `now`. */
  transitionTime?: Date | undefined;
  /** A later snapshot than the rendering's, in which only statuses and pods' answers are new. */
  snapshot?: Snapshot | undefined;
}

/** Adds what is told of a rendering: statuses, diagnostics and offers. It renders nothing. */
export function report(
  { index, model, deployed, proxies, dependencies }: Rendering,
  options: ReportOptions,
): Translation {
  const { now, transitionTime = now, snapshot = index.snapshot } = options;
  const observed = observe(deployed, index, snapshot, transitionTime);
  const reached = [...deployed.values()].flatMap(({ upstreams, next }) => [...upstreams, ...(next?.upstreams ?? [])]);
  const labels = needingLabel([...reached, ...model.awaited], index);
  const labelled = labels.flatMap(({ service, holder }) => (holder === "Service" ? refOf(service) : []));
  const awaitsUpgrade = awaitingUpgrade([...deployed.values()], labels, index);
  return {
    proxies,
    statuses: statusesOf(model, index, observed),
    diagnostics: allDiagnostics(model, index, observed, { labels, now }),
    ...(model.notes.length > 0 && { notes: model.notes }),
    offers: offersOf(model, observed),
    dependencies,
    ...(labelled.length > 0 && mayLabelServices(index) && { labelled }),
    ...(awaitsUpgrade.length > 0 && { awaitsUpgrade }),
  };
}
