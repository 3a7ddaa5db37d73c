import * as z from "zod";
import { sortedBy } from "../../../common/collections.ts";
import { isMarkedDefault, namedClassOf } from "../../../common/ingress-class.ts";
import { type KubeObject, refKey, seniority } from "../../../common/kube-object.ts";
import { DEFAULT_CLASS, GATEWAY_GROUP, WAKEGATE_GROUP } from "../../../common/names.ts";
import {
  type ClassProfile,
  classProfile,
  DEFAULTS,
  impliedProfile,
  withRememberedSettings,
} from "../../classes/class-profile.ts";
import { type RunningProxy, runningProxyOf } from "../../classes/running-proxies.ts";
import type { ResolvedGateway } from "../../model/gateways.ts";
import type { Adopted } from "../../model/routes.ts";
import type { Diagnostic } from "../../model/translation.ts";
import { invalidParameters } from "../../profile/tenancy.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import type { Gateways } from "../gateways.ts";
import { adoptedGateway, askedAt, type Claim, claimsOf, classObject, profileOf } from "./adoption.ts";
import { ownProxy } from "./own-proxy.ts";

const FIELD = "spec.ingress.adopt";

const parametersSchema = z.object({
  apiGroup: z.string().default(""),
  kind: z.string().default(""),
  name: z.string().default(""),
  namespace: z.string().optional(),
});
const classSchema = z.object({
  spec: z.object({ controller: z.string(), parameters: parametersSchema.optional().catch(parametersSchema.parse({})) }),
});

type Parameters = z.output<typeof parametersSchema>;

export interface IngressClasses {
  /** By the name of each class that is ours or adopted: the Gateway that it shares, or its own proxy. */
  served: Map<string, ResolvedGateway>;
  adopted: Map<string, Adopted>;
  /** Other names for adopted classes. */
  aliases: string[];
  /** The class of the Ingresses that name none. */
  classless: string | undefined;
  diagnostics: Diagnostic[];
  /** The class that an Ingress names or falls under, whoever serves it. */
  nameOf(ingress: KubeObject): string | undefined;
}

export function ingressClasses(gateways: Gateways, index: ObjectIndex): IngressClasses {
  const objects = sortedBy(index.list("IngressClass"), seniority);
  const ours = ownClasses(objects, gateways, index);
  const { served, adopted, names, claims, diagnostics } = adopt(ours, index);
  // Of several defaults the newest counts, as when the API server fills in a new Ingress's class.
  const marked = objects.findLast(isMarkedDefault);
  const classless = classlessUnder(marked && (names.get(marked.metadata.name) ?? marked.metadata.name), claims, served);
  const isAtRisk = ({ class: name, mode, withoutClass }: Claim): boolean =>
    name === classless && mode === "TakeOver" && withoutClass === undefined && adopted.get(name)?.isForeign === true;
  const atRisk = claims.find(isAtRisk);
  if (atRisk && index.list("Ingress").some((ingress) => !namedClassOf(ingress))) {
    const message = `Ingresses without a class are served only while IngressClass/${marked?.metadata.name} exists. Set ${FIELD}.withoutClass before it is removed.`;
    diagnostics.push({ severity: "warning", object: profileOf(atRisk), reason: "AdoptionIncomplete", message });
  }
  return {
    served,
    adopted,
    aliases: [...names.keys()].filter((name) => !served.has(name)),
    classless,
    diagnostics,
    nameOf(ingress: KubeObject): string | undefined {
      const named = namedClassOf(ingress);
      return named === undefined ? classless : (names.get(named) ?? named);
    },
  };
}

function specOf(ingressClass: KubeObject): z.output<typeof classSchema>["spec"] | undefined {
  return classSchema.safeParse(ingressClass).data?.spec;
}

function ownClasses(objects: readonly KubeObject[], gateways: Gateways, index: ObjectIndex): IngressClasses["served"] {
  const served = new Map<string, ResolvedGateway>();
  for (const object of objects) {
    const spec = specOf(object);
    if (spec?.controller !== index.settings.controllerName) continue;
    const running = runningProxyOf(object, index);
    const named = spec.parameters ? namedBy(spec.parameters, running, gateways, index) : DEFAULTS;
    const gateway =
      "gateway" in named
        ? named.gateway
        : ownProxy(object, { object, ...withRememberedSettings(named, running) }, index);
    served.set(object.metadata.name, gateway);
  }
  if (!index.get({ kind: "IngressClass", name: DEFAULT_CLASS })) {
    const implied = classObject(DEFAULT_CLASS, index);
    const running = runningProxyOf(implied, index);
    served.set(
      DEFAULT_CLASS,
      ownProxy(implied, withRememberedSettings(impliedProfile(implied.kind, running, index), running), index),
    );
  }
  return served;
}

interface Adoptions extends Pick<IngressClasses, "served" | "adopted" | "diagnostics"> {
  /** From each name that is claimed to its class. */
  names: Map<string, string>;
  /** Those that hold. */
  claims: Claim[];
}

/** The first claim to a name holds. A class of ours that names other parameters than the adopter stays under those. */
function adopt(ours: IngressClasses["served"], index: ObjectIndex): Adoptions {
  const all: Adoptions = { served: new Map(ours), adopted: new Map(), names: new Map(), claims: [], diagnostics: [] };
  const parametersOf = (name: string): string | undefined =>
    ours.has(name) ? JSON.stringify(specOf(classObject(name, index))?.parameters) : undefined;
  const holders = new Map<string, string>();
  for (const claim of claimsOf(ours, index)) {
    const profile = profileOf(claim);
    const isFree = (name: string): boolean => [undefined, parametersOf(claim.by)].includes(parametersOf(name));
    const ignore = (name: string, why: string): void => {
      const message = `${FIELD}: ${name} is not adopted, because ${why}.`;
      all.diagnostics.push({ severity: "warning", object: profile, reason: "AdoptionIgnored", message });
    };
    for (const name of [claim.class, ...(claim.aliases ?? [])]) {
      const holder = holders.get(name);
      if (holder) {
        if (holder === refKey(profile)) continue;
        ignore(name, `${holder} adopts it`);
        if (name === claim.class) break;
      } else if (!isFree(name)) ignore(name, "it is Wakegate's, with parameters of its own");
      else {
        holders.set(name, refKey(profile));
        all.names.set(name, claim.class);
      }
    }
    if (holders.get(claim.class) !== refKey(profile) || all.adopted.has(claim.class)) continue;
    const isForeign = !ours.has(claim.class) && specOf(classObject(claim.class, index)) !== undefined;
    all.served.set(claim.class, adoptedGateway(claim, index));
    all.adopted.set(claim.class, { mode: claim.mode, profile, since: askedAt(claim, index), isForeign });
    all.claims.push(claim);
  }
  return all;
}

/** `marked` is the default class. If that is served here, no adoption takes its Ingresses away. */
function classlessUnder(
  marked: string | undefined,
  claims: readonly Claim[],
  served: IngressClasses["served"],
): string | undefined {
  const isDeclined = claims.some((claim) => claim.class === marked && claim.withoutClass === false);
  const usual = isDeclined ? undefined : marked;
  return usual && served.has(usual) ? usual : (claims.find(({ withoutClass }) => withoutClass)?.class ?? usual);
}

function namedBy(
  { apiGroup: group, kind, name, namespace }: Parameters,
  running: RunningProxy | undefined,
  gateways: Gateways,
  index: ObjectIndex,
): { gateway: ResolvedGateway } | ClassProfile {
  const invalid = (fault: string): ClassProfile => ({
    profile: {},
    rejected: invalidParameters(`spec.parameters ${fault}.`),
  });
  const isGateway = group === GATEWAY_GROUP && kind === "Gateway";
  if (!isGateway && (group !== WAKEGATE_GROUP || kind !== "ProxyProfile")) {
    return invalid(`must name a ProxyProfile of apiGroup ${WAKEGATE_GROUP} or a Gateway of apiGroup ${GATEWAY_GROUP}`);
  }
  if (!namespace) return invalid(`needs scope Namespace and the ${kind}'s namespace`);
  if (!isGateway) return classProfile({ group, kind, name, namespace }, index, running?.hadProfile);
  const gateway = gateways.get(namespace, name);
  return gateway ? { gateway } : invalid(`names Gateway ${namespace}/${name}, which is missing or is not Wakegate's`);
}
