import { uniqueBy } from "../../common/collections.ts";
import { covers, serviceNamedBy } from "../../common/hostnames.ts";
import { isFields, type KubeObject, listIn, namespaceOf, objectKey } from "../../common/kube-object.ts";
import { NETWORKING_GROUP } from "../../common/names.ts";
import { nginxAnnotation } from "../../translate/index.ts";
import { isBefore } from "../read/controllers.ts";
import { ofKind, refNamed } from "../read/inventory.ts";
import type { Draft } from "./draft.ts";
import { grant } from "./manifests.ts";

const AUTH_URL = /^(https?):\/\/([a-z0-9.-]+?)\.?(?::(\d+))?(?:[/?]|\$\{?(?:request_)?uri|$)/i;
/** A tenant wrote the URL, and these lead into the proxy's own pod or namespace, or to its node's credentials. */
const NOT_A_JUDGE = /^(?:[^.]+$|127\.|0\.|169\.254\.|metadata\.)/;

/** ingress-nginx let an Ingress reach outside its namespace. Wakegate needs the class's word for each such use. */
export function carryReferences(draft: Draft): void {
  const services = new Map(ofKind(draft.inventory, "Service").map((service) => [objectKey(service), service]));
  carryAuthHosts(draft, services);
  if (draft.isOn("allow-cross-namespace-resources", isBefore(draft.controller, 12))) carrySecrets(draft);
  const isExternal = (ingress: KubeObject): boolean =>
    backendNames(ingress).some((name) => {
      const spec = services.get(`Service/${namespaceOf(ingress)}/${name}`)?.spec;
      return isFields(spec) && spec.type === "ExternalName";
    });
  if (!draft.isOn("--disable-svc-external-name") && draft.ingresses.some(isExternal)) {
    draft.carry("ExternalName", { allowExternalName: true });
    draft.tell("ExternalName", "carried", "An Ingress has such a backend, so `allowExternalName` is on.");
  }
}

function backendNames({ spec }: KubeObject): unknown[] {
  const paths = listIn(spec, "rules").flatMap(({ http }) => listIn(http, "paths"));
  const backends = [isFields(spec) && spec.defaultBackend, ...paths.map(({ backend }) => backend)];
  return backends.map((backend) => isFields(backend) && isFields(backend.service) && backend.service.name);
}

function carryAuthHosts(draft: Draft, services: ReadonlyMap<string, KubeObject>): void {
  const served = [
    ...new Set(draft.ingresses.flatMap(({ spec }) => listIn(spec, "rules").map(({ host }) => `${host}`))),
  ];
  const hosts = draft.ingresses.flatMap((ingress) => {
    const [, scheme = "", written, digits] = AUTH_URL.exec(nginxAnnotation(ingress, "auth-url")) ?? [];
    const host = written?.toLowerCase();
    if (!host || NOT_A_JUDGE.test(host)) return [];
    const port = digits ?? (scheme.length > "http".length ? 443 : 80);
    const { name, namespace, isQualified } = serviceNamedBy(host) ?? {};
    if (isQualified || services.has(`Service/${namespace}/${name}`)) {
      return namespace === namespaceOf(ingress) ? [] : `${name}.${namespace}.svc:${port}`;
    }
    return served.some((each) => covers(each, host)) ? [] : `${host}:${port}`;
  });
  const authHosts = [...new Set(hosts)].sort();
  if (authHosts.length > 0 && draft.carry("auth-url", { ingress: { authHosts } })) {
    draft.tell(
      "auth-url",
      "carried",
      "What Ingresses ask outside their namespace is in `ingress.authHosts`. Review it.",
    );
  }
}

function carrySecrets(draft: Draft): void {
  const foreign = (annotation: string): { namespace: string; name: string; user: string }[] =>
    draft.ingresses.flatMap((ingress) => {
      const ref = refNamed(nginxAnnotation(ingress, annotation));
      return ref && ref.namespace !== namespaceOf(ingress) ? { ...ref, user: namespaceOf(ingress) } : [];
    });
  const authorities = foreign("auth-tls-secret").map(({ namespace, name }) => ({ namespace, name }));
  const clientAuthorities = uniqueBy(authorities, ({ namespace, name }) => `${namespace}/${name}`);
  draft.carry("allow-cross-namespace-resources", { ingress: { clientAuthorities } });
  for (const { user, ...secret } of foreign("proxy-ssl-secret")) {
    draft.objects.push(
      grant({ group: NETWORKING_GROUP, kind: "Ingress", namespace: user }, { kind: "Secret", ...secret }),
    );
  }
}
