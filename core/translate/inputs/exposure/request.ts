import * as z from "zod";
import { memoize } from "../../../common/collections.ts";
import type { KubeObject } from "../../../common/kube-object.ts";
import { portNumber } from "../../../common/name-formats.ts";
import { namespaceName } from "../../../common/names.ts";
import { isProblem, Problem, parseOr } from "../../../common/problem.ts";
import { preciseHostname } from "../../values/schemas.ts";
import { type ExposureSpec, exposureLinkSpecSchema, exposureSpecSchema } from "./schema.ts";

const objectSchema = z.object({ spec: exposureSpecSchema.prefault({}) });
const namespace = namespaceName.optional();
const name = z.string().refine((text) => preciseHostname.safeParse(text).success, "Must be an object's name");

/** What the CRD leaves open. */
const namesSchema = z.object({
  spec: z.object({
    serviceRef: z.object({ name, namespace, port: portNumber.optional() }).optional(),
    exposureRef: z
      .object({
        cluster: z.string().regex(/^[\w.:-]{1,253}$/, "Must be a cluster's name"),
        name,
        namespace,
        secretRef: z.object({ name }).optional(),
        caCertificateRef: z.object({ kind: z.enum(["ConfigMap", "Secret"]), name }).optional(),
      })
      .optional(),
    gatewayRef: z.object({ name, namespace }).optional(),
    host: preciseHostname.optional(),
  }),
});

export const SUSPENDED = new Problem("Suspended", "spec.suspend is true.");

const FAILURES = new Set(["InvalidMode", "InvalidProtocol", "InvalidTarget", "StableHostMismatch"]);

/** Whether it gets a port of its own, and no host. */
export function isStream({ protocol }: ExposureSpec): boolean {
  return protocol === "tcp" || protocol === "ssh";
}

export const parseExposure = memoize((object: KubeObject): ExposureSpec | Problem => {
  const parsed = parseOr(objectSchema, object, "InvalidTarget");
  if (isProblem(parsed)) return parsed;
  const { spec } = parsed;
  if (!["local", "ingress", "linked"].includes(spec.mode)) {
    return new Problem(
      "InvalidMode",
      `spec.mode is ${JSON.stringify(spec.mode)}, and must be local, ingress or linked.`,
    );
  }
  if (!["http", "ws", "tcp", "ssh"].includes(spec.protocol)) {
    const message = `spec.protocol is ${JSON.stringify(spec.protocol)}, and must be http, ws, tcp or ssh.`;
    return new Problem("InvalidProtocol", message);
  }
  if (!spec.serviceRef === !spec.exposureRef) {
    return new Problem("InvalidTarget", "Set one of spec.serviceRef and spec.exposureRef.");
  }
  if (spec.exposureRef && (spec.mode === "linked" || (spec.mode === "local" && !spec.exposureRef.secretRef))) {
    const message = "spec.exposureRef needs mode ingress, or mode local and a secretRef so that routes can use it.";
    return new Problem("InvalidMode", message);
  }
  const { secretRef, caCertificateRef } = spec.exposureRef ?? {};
  if (isStream(spec) && (spec.mode === "linked" || secretRef || caCertificateRef)) {
    return new Problem("InvalidProtocol", "Mode linked, secretRef and caCertificateRef are for http and ws.");
  }
  if (spec.host !== undefined && isStream(spec)) {
    return new Problem("InvalidProtocol", `spec.host is for http and ws. Protocol ${spec.protocol} gets a port.`);
  }
  const names = parseOr(namesSchema, parsed, "InvalidTarget");
  return isProblem(names) ? names : spec;
});

export function isFailure({ reason }: Problem): boolean {
  return FAILURES.has(reason);
}

const linkSchema = z.object({ spec: exposureLinkSpecSchema });

export const parseLink = memoize((link: KubeObject) => parseOr(linkSchema, link, "Invalid"));
