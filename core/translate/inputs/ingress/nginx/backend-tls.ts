import type { KubeObject } from "../../../../common/kube-object.ts";
import { isProblem, type Problem } from "../../../../common/problem.ts";
import type { Certificate } from "../../../model/certificates.ts";
import type { Lookups } from "../../../snapshot/backends.ts";
import { loadCertificate } from "../../../snapshot/certificates.ts";
import { dataIn } from "../../../snapshot/scope.ts";
import { type Annotations, isNot, oneOf } from "./annotations.ts";
import { cipherList } from "./handshake.ts";
import { permittedSecret, trustedIn } from "./references.ts";
import type { AnnotationRow } from "./row.ts";

/** What `proxy-ssl-*` ask of connections to backends. */
export interface ProxySsl {
  client?: Certificate | undefined;
  /** Present if the backend is verified. */
  authorities?: string | undefined;
  name: string | undefined;
  sendsName: boolean;
  version: "1.2" | "1.3" | undefined;
  ciphers: string[] | undefined;
}

const onOrOff = oneOf("on", "off");

/** As in nginx, the others count only beside `proxy-ssl-secret`. */
export function readBackendTls(annotations: Annotations, ingress: KubeObject, lookups: Lookups): ProxySsl | undefined {
  const verifies = annotations.guarding("proxy-ssl-verify", onOrOff) === "on";
  if (!annotations.values.has("proxy-ssl-secret")) {
    if (verifies) annotations.refuse("proxy-ssl-verify", "It needs proxy-ssl-secret, with the authorities in ca.crt.");
    return undefined;
  }
  // Without verification they guard nothing: a backend that wants the certificate refuses by itself.
  const read = verifies ? "guarding" : "optional";
  const keys = annotations[read]("proxy-ssl-secret", (text) => loadKeys(text, verifies, ingress, lookups));
  const name = annotations[read]("proxy-ssl-name", serverName);
  const sendsName = annotations.optional("proxy-ssl-server-name", onOrOff) === "on";
  if (sendsName && !name) annotations.warn("proxy-ssl-server-name", "is ignored. It needs proxy-ssl-name.");
  if (annotations.text("proxy-ssl-verify-depth") !== undefined && verifies) {
    annotations.warn("proxy-ssl-verify-depth", "is ignored. A chain of any length to the authority is valid.");
  }
  const version = annotations.optional("proxy-ssl-protocols", onlyVersion);
  const ciphers = annotations.optional("proxy-ssl-ciphers", cipherList());
  return keys && { ...keys, name, sendsName, version, ciphers };
}

function loadKeys(
  text: string,
  verifies: boolean,
  ingress: KubeObject,
  lookups: Lookups,
): Pick<ProxySsl, "client" | "authorities"> | Problem {
  const { index } = lookups;
  const ref = permittedSecret(text, ingress, lookups);
  if (isProblem(ref)) return ref;
  const secret = index.get({ kind: "Secret", ...ref });
  const isOnlyTrust = secret && !dataIn(secret).has("tls.crt") && dataIn(secret).has("ca.crt");
  const client = isOnlyTrust ? undefined : loadCertificate(ref, index);
  if (isProblem(client)) return client;
  const authorities = verifies ? trustedIn(ref, index, false) : undefined;
  return isProblem(authorities) ? authorities : { client, authorities };
}

function serverName(text: string): string | Problem {
  return /^(?=.{1,253}$)[\w-]+(?:\.[\w-]+)*$/.test(text) ? text.toLowerCase() : isNot(text, "a host name");
}

/** Nothing if both will do. Like ingress-nginx, the proxy has no older ones. */
function onlyVersion(text: string): ProxySsl["version"] | Problem {
  const words = text.split(/\s+/);
  const versions = (["1.2", "1.3"] as const).filter((version) => words.includes(`TLSv${version}`));
  if (versions.length === 0) return isNot(text, "a list with TLSv1.2 or TLSv1.3");
  return versions.length === 1 ? versions[0] : undefined;
}

const goesWith = ["proxy-ssl-secret"];

export const BACKEND_TLS_ROWS: AnnotationRow[] = [
  {
    names: ["proxy-ssl-secret"],
    support: "honoured",
    effect:
      "The certificate that `HTTPS` backends are shown, and in `ca.crt` the authorities that verify them. Other Ingresses of the host inherit the `proxy-ssl-*` settings.",
    differs:
      "Only its namespace's Ingresses inherit, and `GRPCS` backends get the settings too. A Secret of another namespace needs a ReferenceGrant. One that cannot be used closes the Ingress only with `proxy-ssl-verify`. A BackendTLSPolicy on the Service wins.",
  },
  {
    names: ["proxy-ssl-verify"],
    support: "honoured",
    effect: "With `on`, the backend's certificate must come from those authorities and cover `proxy-ssl-name`.",
    differs: "`on` without authorities closes the Ingress, where nginx verifies nothing. A common name does not count.",
  },
  {
    names: ["proxy-ssl-name", "proxy-ssl-server-name"],
    support: "honoured",
    effect: "The name that is verified, and whether it is sent as SNI.",
    differs:
      "It takes no variable. Without it, `NAMESPACE-SERVICE-PORT` or the DNS name of one of the Ingress's Services will do, and none is sent.",
    goesWith,
  },
  {
    names: ["proxy-ssl-protocols", "proxy-ssl-ciphers"],
    support: "honoured",
    effect: "The versions of TLS, and the ciphers for TLS 1.2 as an OpenSSL cipher list.",
    differs: "The default has TLS 1.3 too. The list selects among the proxy's ciphers.",
    goesWith,
  },
  {
    names: ["proxy-ssl-verify-depth"],
    support: "unsupported",
    effect: "Envoy does not limit the length of a backend's chain.",
    goesWith,
  },
];
