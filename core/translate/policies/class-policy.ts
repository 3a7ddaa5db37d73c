import * as z from "zod";
import { fleetPolicyRef } from "../../common/fleet-policies.ts";
import { type Fields, type ObjectRef, refKey } from "../../common/kube-object.ts";
import { SYSTEM_NAMESPACE } from "../../common/names.ts";
import { homeOf, isIngressClass } from "../../common/placement.ts";
import { isProblem, isValid, Problem, parseOr, summarize } from "../../common/problem.ts";
import { CLASS_ENFORCER, guardsAccess } from "../features/index.ts";
import type { ServedGateway } from "../model/gateways.ts";
import type { Setting } from "../model/policies.ts";
import { runsAtHome } from "../profile/tenancy.ts";
import type { Lookups } from "../snapshot/backends.ts";
import { recordedNamespace } from "../snapshot/placements.ts";
import { profileOwner, type Scope, scopeOf } from "../snapshot/scope.ts";
import type { Wide } from "./layers.ts";
import { attachedAt, type Level, levelOf, NO_POLICY } from "./level.ts";
import { type Reading, settingsOf } from "./read.ts";
import { policyFields } from "./schema.ts";
import { targetKey } from "./targets.ts";

/** A class's policy, or a FleetPolicy, as it is for one gateway. */
export interface ClassPolicy extends Wide {
  /** The FleetPolicy or the ProxyProfile, which may be gone, and only remembered. */
  source: ObjectRef;
}

type Section = "defaults" | "enforced";

interface Written {
  source: ObjectRef;
  /** The ProxyProfile whose references its own count as. */
  owner: { namespace: string | undefined; name: string };
  sections: { readonly [Key in Section]?: Readonly<Fields> | undefined };
  /** Where those are in its document. */
  path: string;
  enforcer: string;
}

const fieldsSchema = z.object({ spec: z.strictObject(policyFields) });

export function classPolicyOf(gateway: ServedGateway, lookups: Lookups): ClassPolicy | undefined {
  const { profile, profileName, rememberedFrom } = gateway.gatewayClass;
  if (!profile.policy) return undefined;
  const [namespace, name = ""] = (rememberedFrom ?? profileName ?? "").split("/");
  const owner = { namespace, name };
  const source = { kind: "ProxyProfile", ...owner };
  return read(
    { source, owner, sections: profile.policy, path: "spec.policy", enforcer: CLASS_ENFORCER },
    gateway,
    lookups,
  );
}

/** In the order of their names. */
export function fleetPoliciesOf(gateway: ServedGateway, lookups: Lookups): ClassPolicy[] {
  return (gateway.gatewayClass.fleet?.revisions ?? []).map((sections) => {
    const source = fleetPolicyRef(sections.name);
    // No ProxyProfile's name has a colon, so a sign-in's sessions are this policy's alone.
    const owner = { namespace: SYSTEM_NAMESPACE, name: `fleet:${sections.name}` };
    return read({ source, owner, sections, path: "spec", enforcer: `${refKey(source)}/enforced` }, gateway, lookups);
  });
}

function read(
  { source, owner, sections, path, enforcer }: Written,
  gateway: ServedGateway,
  lookups: Lookups,
): ClassPolicy {
  const { profile, name: className } = gateway.gatewayClass;
  const holder = profileOwner(owner);
  const isRemembered = source.kind === holder.kind && gateway.gatewayClass.rejected !== undefined;
  const scope = { ...scopeOf(holder, profile, lookups), withholds: withholding(gateway, isRemembered, lookups) };
  const target = refKey({ kind: isIngressClass(gateway.object) ? "IngressClass" : "GatewayClass", name: className });
  const levelAt = (section: Section): Level => {
    const fields = sections[section];
    if (!fields) return NO_POLICY;
    const origin = { policy: refKey(source), target: targetKey(target, section) };
    return levelOf([attachedAt(origin, readLevel(fields, section, path, scope))]);
  };
  return { source, defaults: levelAt("defaults"), enforced: { ...levelAt("enforced"), enforcer } };
}

/** Each field stands by itself, or a mistake in one header would stop a whole class's traffic. */
function readLevel(fields: Readonly<Fields>, section: Section, path: string, scope: Scope): Reading {
  const results = Object.keys(fields)
    .sort()
    .map((name): Setting[] | Problem => {
      const parsed = parseOr(fieldsSchema, { spec: { [name]: fields[name] } }, "Invalid");
      const settings = isProblem(parsed) ? parsed : settingsOf(parsed.spec, scope);
      if (!isProblem(settings)) return settings;
      const message = settings.message.replace(/(?<=^|\. )spec\b/g, `${path}.${section}`);
      return guardsAccess(name, fields[name])
        ? new Problem("Closed", `${message} It guards access, so nobody is served.`)
        : new Problem("Invalid", `${message} The field has no effect.`);
    });
  const problems = results.filter(isProblem);
  const settings = results.filter(isValid).flat();
  return {
    settings: section === "enforced" ? settings.map((setting) => ({ ...setting, isEnforced: true })) : settings,
    invalid: summarize(problems),
    closes: problems.some(({ reason }) => reason === "Closed"),
    exemptsChallenges: fields.exemptAcmeChallenges === true,
  };
}

/**
 * Whoever owns a Gateway can read the configuration of a proxy in its namespace, so a class's Secret goes there only by
 * a grant, as a certificate does. They can also edit what that proxy remembers, and so make it name any ConfigMap.
 */
function withholding(
  { object, gatewayClass }: ServedGateway,
  isRemembered: boolean,
  { grants }: Lookups,
): Scope["withholds"] {
  if (isIngressClass(object)) return undefined;
  const home = homeOf(object);
  const { rejected, profile } = gatewayClass;
  const now = recordedNamespace(object);
  if (now !== home && (rejected ? now !== undefined : !runsAtHome(profile, home))) return undefined;
  return (ref) => {
    const refusal = ref.kind === "Secret" || isRemembered ? grants.check(object, ref) : undefined;
    return refusal && new Problem(refusal.reason, `${refusal.message} Their proxies run there, and would hold it.`);
  };
}
