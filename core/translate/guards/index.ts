import type { Phrase } from "../../common/phrases.ts";
import type { Guard, OpenGuard } from "../model/guards.ts";
import type { Judgement, RequestFacts } from "../model/messages.ts";
import { isOpen } from "../routing/guards.ts";
import type { ClusterNames, Json } from "../xds/messages.ts";
import { addressGuard } from "./addresses.ts";
import { anyOfGuard } from "./any-of.ts";
import { authRequestGuard } from "./auth-request.ts";
import { basicAuthGuard } from "./basic-auth.ts";
import { clientCertificateGuard } from "./client-certificate.ts";
import { externalAuthGuard } from "./external-auth.ts";
import type { GuardKind } from "./guard.ts";

const KINDS: { [Name in OpenGuard["kind"]]: GuardKind<Extract<OpenGuard, { kind: Name }>> } = {
  addresses: addressGuard,
  "any-of": anyOfGuard,
  "auth-request": authRequestGuard,
  "basic-auth": basicAuthGuard,
  "client-certificate": clientCertificateGuard,
  "external-auth": externalAuthGuard,
};

const kindOf = (guard: OpenGuard): GuardKind<OpenGuard> => KINDS[guard.kind];

export function guardFilters(guards: readonly OpenGuard[], clusterOf: ClusterNames): Json[] {
  return guards.flatMap((guard) => kindOf(guard).filters(guard, clusterOf));
}

export function describeGuard(guard: Guard): Phrase {
  return isOpen(guard) ? kindOf(guard).describe(guard) : `refuse all with ${guard.status ?? 500}`;
}

export function judgeGuard(guard: OpenGuard, request: RequestFacts): Judgement {
  return kindOf(guard).judge?.(guard, request) ?? { verdict: "unknown" };
}
