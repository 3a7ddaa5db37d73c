import * as z from "zod";
import { type KubeObject, namespaceOf, objectKey, refKey } from "../../core/common/kube-object.ts";
import { listOrEmpty } from "../../core/common/lenient.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { classes } from "../../infra/manifests/classes.ts";

const optional = z.string().optional();
const specSchema = z.object({
  listeners: listOrEmpty(
    z.object({
      hostname: optional,
      tls: z.object({ certificateRefs: listOrEmpty(z.object({ name: z.string(), namespace: optional })) }).optional(),
    }),
  ),
  tls: listOrEmpty(z.object({ secretName: optional, hosts: z.array(z.string()).optional() })),
  rules: listOrEmpty(z.object({ host: optional })),
});

interface WantedCertificate {
  namespace: string;
  name: string;
  hosts: string[];
}

function certificatesOf(object: KubeObject): WantedCertificate[] {
  const { listeners = [], tls = [], rules = [] } = specSchema.safeParse(object.spec).data ?? {};
  const own = namespaceOf(object);
  return [
    ...listeners.flatMap(({ hostname, tls }) =>
      (tls?.certificateRefs ?? []).map(({ name, namespace = own }) => ({
        namespace,
        name,
        hosts: hostname ? [hostname] : [],
      })),
    ),
    ...tls.flatMap(({ secretName: name, hosts = rules.flatMap(({ host }) => host ?? []) }) =>
      name ? { namespace: own, name, hosts } : [],
    ),
  ];
}

async function certificateSecret(uses: readonly WantedCertificate[]): Promise<KubeObject> {
  // The library takes a fifth of a second to load.
  const { selfSigned } = await import("../../infra/certificates.ts");
  const { cert, key } = await selfSigned([...new Set(["localhost", ...uses.flatMap(({ hosts }) => hosts)])]);
  const [{ namespace, name }] = uses as [WantedCertificate];
  const data = { "tls.crt": btoa(cert), "tls.key": btoa(key) };
  return { apiVersion: "v1", kind: "Secret", metadata: { namespace, name }, type: "kubernetes.io/tls", data };
}

/**
 * The manifests, with what a cluster has and a repository seldom does: Wakegate's own classes, and certificates.
 * EndpointSlices are left out, since every backend counts as up.
 */
export async function withStandIns(
  manifests: readonly KubeObject[],
  { controllerName, proxyImage }: TranslateSettings,
): Promise<{ objects: KubeObject[]; certificates: string[] }> {
  const given = new Set(manifests.map(objectKey));
  const wanted = Map.groupBy(manifests.flatMap(certificatesOf), (each) => refKey({ ...each, kind: "Secret" }));
  const missing = [...wanted].filter(([key]) => !given.has(key));
  const objects = [
    ...classes(controllerName, proxyImage).filter((object) => !given.has(objectKey(object))),
    ...(await Promise.all(missing.map(([, uses]) => certificateSecret(uses)))),
    ...manifests.filter(({ kind }) => kind !== "EndpointSlice"),
  ];
  return { objects, certificates: missing.map(([key]) => key) };
}
