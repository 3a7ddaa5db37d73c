import { bracketed, isIpAddress, serviceNamedBy } from "../../../../common/hostnames.ts";
import { type KubeObject, namespaceOf } from "../../../../common/kube-object.ts";
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import type { AuthRequest, Question, SoughtJudge } from "../../../model/guards.ts";
import type { Template } from "../../../model/templates.ts";
import type { Upstream } from "../../../model/upstreams.ts";
import { plainText } from "../../../routing/templates.ts";
import { AUTH_HOSTS, isAuthHost, mayAskHost, notAnAuthHost, outsideJudge } from "../../../values/auth-hosts.ts";
import { type KnownVariables, parseTemplate } from "../../../values/templates.ts";
import type { ClassLookups } from "../../input.ts";
import type { Annotations } from "./annotations.ts";
import { readQuestion } from "./auth-question.ts";

const URL_PARTS =
  /^(https?|\$\{?(?:scheme|pass_access_scheme)\}?):\/\/(\[[\da-f:.]+\]|[\w.${}-]+?)(?::(\d{1,5}))?((?:[/?]|\$\{?(?:request_)?uri\b)[^#]*)?(?:#.*)?$/is;

/** Who asks a judge, and under which class. */
export interface Asker {
  ingress: KubeObject;
  lookups: ClassLookups;
  known: KnownVariables;
  /** The annotations stand for the class's `globalAuth`. */
  isOfClass: boolean;
}

type Place = Pick<SoughtJudge, "hostname" | "isTls" | "port">;

export function readAuthUrl(annotations: Annotations, asker: Asker): AuthRequest | SoughtJudge | undefined {
  const url = annotations.guarding("auth-url", (text) => parseUrl(text, asker.known));
  const question = readQuestion(annotations, url?.path ?? "/", asker);
  return url && question && annotations.guarding("auth-url", () => judgeAt(url.place, question, asker));
}

function parseUrl(text: string, known: KnownVariables): { place: Place; path: string } | Problem {
  const [, scheme = "", host, digits, rest = ""] = URL_PARTS.exec(text.toWellFormed()) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  // The text stays out of the message, because it may hold a password.
  if (!host || port === 0 || (port ?? 0) > 65_535) return unsupported("It must be an HTTP URL without credentials.");
  const hostname = hostTemplate(host, known);
  if (isProblem(hostname)) return hostname;
  const isTls = scheme.startsWith("$") ? undefined : scheme.toLowerCase() === "https";
  const path = (rest.startsWith("/") ? rest : `/${rest}`).replace(/[^!-~]+/g, encodeURIComponent);
  return { place: { hostname, isTls, port }, path };
}

function hostTemplate(text: string, known: KnownVariables): Template | Problem {
  const bare = text.toLowerCase().replace(/^\[|\]$/g, "");
  const parts = parseTemplate(bare, {
    known: (name) => (name === "server_name" ? [{ variable: "host" }] : known(name)),
  });
  if (isProblem(parts)) return parts;
  const other = parts.find((part) => typeof part !== "string" && !/^(?:http_)?host$/.test(part.variable));
  if (other) return unsupported("Its host can hold no variable but $host, or a client could choose the judge.");
  return parts.map((part) => (typeof part === "string" ? part : { variable: "host" }));
}

function judgeAt(place: Place, question: Question, asker: Asker): AuthRequest | SoughtJudge | Problem {
  const sought = { ...place, question, isOfClass: asker.isOfClass };
  const host = plainText(place.hostname);
  if (host === undefined) return sought;
  const { isTls = false, port = isTls ? 443 : 80 } = place;
  const upstream = isIpAddress(host) ? outside(host, port, isTls, asker) : serviceAt(host, port, isTls, asker);
  if (!upstream) return sought;
  if (isProblem(upstream)) return upstream;
  if (place.isTls === undefined) return unsupported("Its scheme must be http or https.");
  return { kind: "auth-request", upstream, host: bracketed(host), ...question };
}

function outside(host: string, port: number, isTls: boolean, { lookups, isOfClass }: Asker): Upstream | Problem {
  return isOfClass || mayAskHost(lookups.profile, host, port) ? outsideJudge(host, port, isTls) : notAnAuthHost(host);
}

/** Nothing if the host is no Service's name. `NAME.NAMESPACE` is one only if the Ingress may use such a Service. */
function serviceAt(host: string, port: number, isTls: boolean, asker: Asker): Upstream | Problem | undefined {
  const service = serviceNamedBy(host);
  if (!service) return undefined;
  const { name, namespace, isQualified } = service;
  const { backends, grants, index, profile, upstreams } = asker.lookups;
  const ref = { group: "", kind: "Service", namespace, name } as const;
  const isCentral = asker.isOfClass || isAuthHost(profile, `${name}.${namespace}.svc`, port);
  // The class's word stands for the consent of the Service's namespace.
  const from = isCentral ? { ...asker.ingress, metadata: { ...asker.ingress.metadata, namespace } } : asker.ingress;
  const isPermitted = !grants.check(from, ref);
  if (!isQualified && !(isPermitted && index.get(ref))) return undefined;
  if (!isPermitted) {
    return profile.allowHostUpstreams ? outsideJudge(host, port, isTls) : ungranted(asker.ingress, namespace, name);
  }
  const upstream = backends.resolve(from, { ...ref, port });
  return isProblem(upstream) || !isTls ? upstream : upstreams.variant(upstream, { tls: { serverName: host } });
}

function ungranted(ingress: KubeObject, namespace: string, name: string): Problem {
  const from = `{group: networking.k8s.io, kind: Ingress, namespace: ${namespaceOf(ingress)}}`;
  const spec = `{from: [${from}], to: [{group: "", kind: Service, name: ${name}}]}`;
  const metadata = `{name: ${name}-for-${namespaceOf(ingress)}, namespace: ${namespace}}`;
  const grant = `{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: ${metadata}, spec: ${spec}}`;
  return unsupported(
    `Service ${namespace}/${name} is in another namespace. Add ${name}.${namespace}.svc to ${AUTH_HOSTS}, or apply ${grant}`,
  );
}
