import * as z from "zod";
import { type Fields, type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { WAKEGATE_GROUP } from "../../common/names.ts";
import { homeOf, isIngressClass } from "../../common/placement.ts";
import { isProblem, isValid, Problem, parseOr, summarize } from "../../common/problem.ts";
import { guardsAccess } from "../features/index.ts";
import type { ServedGateway } from "../model/gateways.ts";
import type { Setting } from "../model/policies.ts";
import { runsAtHome } from "../profile/tenancy.ts";
import type { Lookups } from "../snapshot/backends.ts";
import { recordedNamespace } from "../snapshot/placements.ts";
import { type Scope, scopeOf } from "../snapshot/scope.ts";
import { attachedAt, type Level, levelOf, NO_POLICY } from "./level.ts";
import { type Reading, settingsOf } from "./read.ts";
import { policyFields } from "./schema.ts";
import { targetKey } from "./targets.ts";

export interface ClassPolicy {
  /** The ProxyProfile, as far as its name goes: it may be gone, and only remembered. */
  source: KubeObject;
  defaults: Level;
  enforced: Level;
}

const fieldsSchema = z.object({ spec: z.strictObject(policyFields) });

/** The policy of a gateway's class, as it is for that gateway. */
export function classPolicyOf(gateway: ServedGateway, lookups: Lookups): ClassPolicy | undefined {
  const { profile, profileName, rememberedFrom, name: className } = gateway.gatewayClass;
  if (!profile.policy) return undefined;
  const [namespace, name = ""] = (rememberedFrom ?? profileName ?? "").split("/");
  const source = { apiVersion: `${WAKEGATE_GROUP}/v1alpha1`, kind: "ProxyProfile", metadata: { namespace, name } };
  const scope = { ...scopeOf(source, profile, lookups), withholds: withholding(gateway, lookups) };
  const target = refKey({ kind: isIngressClass(gateway.object) ? "IngressClass" : "GatewayClass", name: className });
  const levelAt = (section: "defaults" | "enforced"): Level => {
    const fields = profile.policy?.[section];
    if (!fields) return NO_POLICY;
    const origin = { policy: objectKey(source), target: targetKey(target, section) };
    return levelOf([attachedAt(origin, readLevel(fields, section, scope))]);
  };
  return { source, defaults: levelAt("defaults"), enforced: levelAt("enforced") };
}

/** Each field stands by itself, or a mistake in one header would stop a whole class's traffic. */
function readLevel(fields: Readonly<Fields>, section: "defaults" | "enforced", scope: Scope): Reading {
  const results = Object.keys(fields)
    .sort()
    .map((name): Setting[] | Problem => {
      const parsed = parseOr(fieldsSchema, { spec: { [name]: fields[name] } }, "Invalid");
      const settings = isProblem(parsed) ? parsed : settingsOf(parsed.spec, scope);
      if (!isProblem(settings)) return settings;
      const message = settings.message.replace(/(?<=^|\. )spec\b/g, `spec.policy.${section}`);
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
function withholding({ object, gatewayClass }: ServedGateway, { grants }: Lookups): Scope["withholds"] {
  if (isIngressClass(object)) return undefined;
  const home = homeOf(object);
  const { rejected, profile } = gatewayClass;
  const now = recordedNamespace(object);
  if (now !== home && (rejected ? now !== undefined : !runsAtHome(profile, home))) return undefined;
  return (ref) => {
    const refusal = ref.kind === "Secret" || rejected ? grants.check(object, ref) : undefined;
    return refusal && new Problem(refusal.reason, `${refusal.message} Their proxies run there, and would hold it.`);
  };
}
