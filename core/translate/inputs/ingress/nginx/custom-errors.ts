import * as z from "zod";
import { type KubeObject, namespaceOf } from "../../../../common/kube-object.ts";
import { isProblem, Problem } from "../../../../common/problem.ts";
import type { ErrorPage } from "../../../model/http.ts";
import type { Upstream } from "../../../model/upstreams.ts";
import type { ClassLookups } from "../../input.ts";
import { type Annotations, flag, isNot, list } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

export interface CustomErrors {
  /** The Service of `default-backend`. */
  standIn: Upstream | undefined;
  page: Extract<ErrorPage, { upstream: Upstream }> | undefined;
}

const NO_BACKEND =
  "Name a Service that has the pages in default-backend, or in ingress.defaultBackend of the class's ProxyProfile.";

export function readCustomErrors(annotations: Annotations, ingress: KubeObject, lookups: ClassLookups): CustomErrors {
  const standIn = annotations.optional("default-backend", (name) =>
    name ? serviceOf({ namespace: namespaceOf(ingress), name }, lookups) : undefined,
  );
  const statuses = annotations.optional("custom-http-errors", errorStatuses) ?? [];
  if (statuses.length === 0) return { standIn, page: undefined };
  const ownOnly = annotations.optional("disable-proxy-intercept-errors", flag);
  const upstream = standIn ?? classDefaultBackend(lookups);
  if (!upstream || isProblem(upstream)) {
    // ingress-nginx's built-in backend answers 404, which would hide an outage or a prompt for a password.
    const why = upstream ? `It lacks the class's default backend. ${upstream.message}` : NO_BACKEND;
    annotations.warn("custom-http-errors", `is ignored, so errors reach the client as they are. ${why}`);
    return { standIn, page: undefined };
  }
  const ranges = statuses.map((status) => ({ from: status, to: status }));
  return { standIn, page: { ranges, ...(ownOnly && { ownOnly }), upstream } };
}

export function classDefaultBackend(lookups: ClassLookups): Upstream | Problem | undefined {
  const named = lookups.profile.ingress?.defaultBackend;
  return named && serviceOf(named, lookups);
}

const firstPort = z.object({ spec: z.object({ ports: z.array(z.object({ port: z.number() })) }) });

/** An Ingress names its own namespace and a class any, so no ReferenceGrant is asked for. */
function serviceOf(
  { namespace, name, port }: { namespace: string; name: string; port?: number | undefined },
  { index, backends }: ClassLookups,
): Upstream | Problem {
  const service = index.get({ kind: "Service", namespace, name });
  if (!service) return new Problem("BackendNotFound", `Service ${namespace}/${name} does not exist.`);
  const first = firstPort.safeParse(service).data?.spec.ports[0]?.port;
  return backends.resolve(service, { group: "", kind: "Service", name, port: port ?? first });
}

function errorStatuses(text: string): number[] | Problem {
  const items = list(text);
  if (!items.every((item) => /^[45]\d\d$/.test(item))) return isNot(text, "a list of statuses from 400 to 599");
  return [...new Set(items.map(Number))];
}

export const CUSTOM_ERROR_ROWS: AnnotationRow[] = [
  {
    names: ["custom-http-errors"],
    support: "honoured",
    effect:
      "An error with one of these statuses is replaced by the answer of the [default backend](../ingress.md#custom-errors), " +
      "with that answer's status and headers.",
    differs:
      "Without a default backend it is ignored, with a warning, where ingress-nginx turns those errors into 404. " +
      "The default backend gets a GET without the client's cookies, credentials or body. It has 3 seconds and 256 KiB, " +
      "and if it fails the client gets the original error. gRPC calls keep their errors.",
  },
  {
    names: ["default-backend"],
    support: "honoured",
    effect:
      "A Service of the Ingress's namespace, at its first port. It gets a rule's requests while the rule's backend has " +
      "no pod, with the same `backend-protocol`, and the errors of `custom-http-errors`, over plain HTTP.",
    differs: "It also gets a request for which no pod could be reached.",
  },
  {
    names: ["disable-proxy-intercept-errors"],
    support: "honoured",
    effect: "Leaves a backend's errors alone, so that `custom-http-errors` replaces only the proxy's own.",
    goesWith: ["custom-http-errors"],
  },
];
