import type { KubeObject } from "../../../../common/kube-object.ts";
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import { clientCertificate } from "../../../guards/client-certificate.ts";
import type { ClientCertificate } from "../../../model/guards.ts";
import type { ClassLookups } from "../../input.ts";
import { type Annotations, flag, oneOf, wholeNumber } from "./annotations.ts";
import { permittedSecret, trustedIn } from "./references.ts";
import type { AnnotationRow } from "./row.ts";

/** With what the host's listener has to check. */
export type OpenCheck = ClientCertificate & { maxIntermediates?: number };

/** A check that cannot be made is `closed`, and not left out, because other Ingresses of the host rely on it. */
export type ClientCheck = OpenCheck | { kind: "closed"; status: number };

const CLOSED: ClientCheck = { kind: "closed", status: 503 };
const MAX_DEPTH = 99;
const DETAILS = ["auth-tls-verify-depth", "auth-tls-error-page", "auth-tls-pass-certificate-to-upstream"];

export function readClientCheck(
  annotations: Annotations,
  ingress: KubeObject,
  lookups: ClassLookups,
): ClientCheck | undefined {
  const given = annotations.values.has("auth-tls-verify-client");
  const modes = oneOf("on", "off", "optional", "optional_no_ca");
  const mode = given ? annotations.guarding("auth-tls-verify-client", modes) : "on";
  const secret = annotations.text("auth-tls-secret");
  if (secret === undefined && (!given || mode === "off")) return undefined;
  if (secret === undefined) annotations.refuse("auth-tls-verify-client", "It needs auth-tls-secret.");
  if (mode === "off") {
    for (const name of DETAILS) annotations.text(name);
    return { kind: "client-certificate", authorities: "", leniency: "off" };
  }

  const depth = annotations.optional("auth-tls-verify-depth", wholeNumber(0, 2 ** 31 - 1)) || 1;
  const isPassedOn = annotations.optional("auth-tls-pass-certificate-to-upstream", flag);
  const errorPage = annotations.optional("auth-tls-error-page", pageUrl);
  const subject = annotations.text("auth-tls-match-cn");
  const leniency = mode === "on" ? undefined : mode;
  const authorities = annotations.guarding("auth-tls-secret", (text) => {
    const found = loadAuthorities(text, ingress, lookups);
    if (!isProblem(found) || !leniency || subject !== undefined) return found;
    // Clients without a certificate are let in whoever the authorities are, so only the others need to suffer.
    const fate = leniency === "optional" ? "gets 400" : "counts as FAILED";
    annotations.warn(
      "auth-tls-secret",
      `cannot be used, so a client that shows a certificate ${fate}. ${found.message}`,
      "InvalidCertificateRef",
    );
    return "";
  });
  if (!mode || authorities === undefined) return CLOSED;
  const check = clientCertificate(authorities, subject, { leniency, isPassedOn, errorPage });
  if (!isProblem(check)) return { ...check, maxIntermediates: Math.min(depth, MAX_DEPTH) };
  annotations.refuse("auth-tls-match-cn", check.message);
  return CLOSED;
}

function loadAuthorities(text: string, ingress: KubeObject, lookups: ClassLookups): string | Problem {
  const ref = permittedSecret(text, ingress, lookups, lookups.profile.ingress?.clientAuthorities);
  if (!isProblem(ref)) return trustedIn(ref, lookups.index, true);
  const hint =
    ref.reason === "RefNotPermitted" ? " Nor does the class's profile list it in ingress.clientAuthorities." : "";
  return unsupported(ref.message + hint);
}

/** For a path, nginx would serve that location to a client that has failed the check. */
function pageUrl(text: string): string | undefined | Problem {
  if (/^https?:\/\/[\w.-]+(?::\d+)?(?:\/[\w./~-]{0,2048})?$/.test(text)) return text;
  return text ? unsupported("It must be a whole URL without a query, so clients get 400.") : undefined;
}

export const CLIENT_CERTIFICATE_ROWS: AnnotationRow[] = [
  {
    names: ["auth-tls-secret"],
    support: "honoured",
    effect:
      "The host asks for [client certificates](../ingress.md#client-certificates) from the authorities in `ca.crt`, and checks a `ca.crl`. Backends and `auth-url` get the `ssl-client-*` headers.",
    differs:
      "It guards only its namespace's rules. A Secret of another namespace needs a ReferenceGrant, or a place in the class's `ingress.clientAuthorities`.",
  },
  {
    names: ["auth-tls-verify-client"],
    support: "honoured",
    effect:
      "`on` answers 400 without a valid certificate. `optional` also admits clients with none, and `optional_no_ca` those with one from any authority. `off` asks for none.",
    differs:
      "With `on`, plain HTTP gets 400 too. While the Secret cannot be used, the two optional modes still admit clients without a certificate. With `optional_no_ca`, a revoked certificate passes as `FAILED`, and the reason after that word can differ.",
  },
  {
    names: ["auth-tls-match-cn"],
    support: "honoured",
    effect: "403 unless the certificate's subject matches this regular expression.",
    differs:
      "The syntax is RE2's. An Ingress's own pattern takes the place of the oldest one's, which nginx has for the whole host.",
  },
  {
    names: ["auth-tls-verify-depth"],
    support: "honoured",
    effect:
      "How many intermediate certificates a client's chain may have. The default is 1. The host's oldest Ingress with `auth-tls-secret` decides.",
    differs: "An intermediate authority in `ca.crt` is trusted without its root.",
    goesWith: ["auth-tls-secret"],
  },
  {
    names: ["auth-tls-pass-certificate-to-upstream"],
    support: "honoured",
    effect: "Sends the client's certificate in `ssl-client-cert`, as URL-encoded PEM.",
    goesWith: ["auth-tls-secret"],
  },
  {
    names: ["auth-tls-error-page"],
    support: "honoured",
    effect: "302 to this URL in place of the 400.",
    differs: "A path or a named location is ignored, with a warning.",
    goesWith: ["auth-tls-secret"],
  },
];
