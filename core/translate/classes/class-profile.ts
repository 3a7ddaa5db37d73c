import { DEFAULT_CLASS } from "../../common/names.ts";
import { isProblem } from "../../common/problem.ts";
import type { ServedClass } from "../model/gateways.ts";
import { invalidParameters } from "../profile/tenancy.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { profileAt } from "../snapshot/profiles.ts";
import type { ParametersRef } from "../values/schemas.ts";
import { expectsInstalledProfile, INSTALLED, INSTALLED_PROFILE } from "./installed.ts";
import type { RunningProxy } from "./running-proxies.ts";

export type ClassProfileRef = ParametersRef & { namespace?: string | undefined };

/** What a class gets from its profile. */
export type ClassProfile = Pick<ServedClass, "profile" | "profileName" | "rejected">;

export const DEFAULTS: ClassProfile = { profile: {} };

/** The defaults stand in for the installed profile, but only where it never was. `wasThere` is what the caller knows. */
export function classProfile(ref: ClassProfileRef, index: ObjectIndex, wasThere: boolean | undefined): ClassProfile {
  const profileName = `${ref.namespace}/${ref.name}`;
  const isInstalled = profileName === INSTALLED_PROFILE && ref.group === INSTALLED.group && ref.kind === INSTALLED.kind;
  const isLost = (): boolean => !index.snapshot.offline && (wasThere ?? expectsInstalledProfile(index));
  if (isInstalled && !index.get(INSTALLED) && !isLost()) return DEFAULTS;
  const profile = profileAt(ref, ref.namespace, index);
  if (isProblem(profile)) return { profile: {}, profileName, rejected: profile };
  // Proxies that could not move would stop getting changes, and so keep a revoked key.
  if (profile.namespace && index.lacksNamespace(profile.namespace)) {
    const message = `ProxyProfile ${profileName}: the namespace ${profile.namespace} does not exist.`;
    return { profile: {}, profileName, rejected: invalidParameters(message) };
  }
  return { profile: profile.mode === "Shared" ? { namespace: ref.namespace, ...profile } : profile, profileName };
}

/**
 * For the default class while it has no object. A running proxy goes on as it was, and without one the class
 * is as installed.
 */
export function impliedProfile(kind: string, running: RunningProxy | undefined, index: ObjectIndex): ClassProfile {
  // Files seldom hold the profile, but where they do, it is meant to count.
  if ((index.snapshot.offline && !index.get(INSTALLED)) || (running && !running.hadProfile)) return DEFAULTS;
  if (!running || running.record?.profile === INSTALLED_PROFILE)
    return classProfile(INSTALLED, index, running?.hadProfile);
  return missingClass(kind, DEFAULT_CLASS);
}

export function missingClass(kind: string, name: string): ClassProfile {
  return { profile: {}, rejected: invalidParameters(`${kind} ${name} does not exist.`) };
}

/** A class that is rejected still resolves a proxy's routes as it last did. */
export function withRememberedSettings<T extends ClassProfile>(served: T, running: RunningProxy | undefined): T {
  const record = served.rejected && running?.record;
  return record ? { ...served, profile: record.routeSettings, rememberedFrom: record.profile } : served;
}
