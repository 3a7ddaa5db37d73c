import { type KubeObject, objectKey } from "../../../../common/kube-object.ts";
import type { Guard } from "../../../model/guards.ts";
import type { Cors, Mirror } from "../../../model/http.ts";
import type { Handshake } from "../../../model/listeners.ts";
import type { Policy } from "../../../model/policies.ts";
import type { Findings } from "../../../values/diagnostics.ts";
import type { ClassLookups } from "../../input.ts";
import { readAffinity, type Stickiness } from "./affinity.ts";
import { Annotations, flag } from "./annotations.ts";
import { type ProxySsl, readBackendTls } from "./backend-tls.ts";
import { type Reaching, readReaching } from "./balancing.ts";
import { type Canary, readCanary } from "./canary.ts";
import { type ClientCheck, readClientCheck } from "./client-certificates.ts";
import { readCors } from "./cors.ts";
import { type CustomErrors, readCustomErrors } from "./custom-errors.ts";
import { readHandshake } from "./handshake.ts";
import { type HeaderOptions, readHeaders } from "./headers.ts";
import { readLimits } from "./limits.ts";
import { readMirrors } from "./mirrors.ts";
import { checkModSecurity } from "./modsecurity.ts";
import { type OtherNames, readOtherNames } from "./other-names.ts";
import { readPolicyAnnotations } from "./policy.ts";
import { type Proxying, readProxying } from "./proxying.ts";
import { type Redirects, readRedirects } from "./redirects.ts";
import { readSignIn, type SignInOptions, warnOfUnguardedStream } from "./sign-in.ts";
import { readSnippetTexts, type SnippetTexts } from "./snippet-texts.ts";
import { readTelemetry } from "./telemetry.ts";
import { reportUnread } from "./unread.ts";

/** What an Ingress's annotations ask for. A passthrough Ingress asks for nothing else, and a canary only for `reaching`. */
export interface NginxOptions
  extends Partial<Proxying>,
    Partial<Redirects>,
    Partial<HeaderOptions>,
    Partial<SnippetTexts> {
  annotations: Annotations;
  canary?: Canary;
  reaching?: Reaching;
  sticky?: Stickiness | undefined;
  passthrough?: boolean;
  usesRegex?: boolean | undefined;
  cors?: Cors | undefined;
  policy?: Policy;
  clients?: ClientCheck | undefined;
  backendTls?: ProxySsl | undefined;
  handshake?: Handshake | undefined;
  otherNames?: OtherNames;
  errors?: CustomErrors;
  mirrors?: Mirror[];
  telemetry?: Policy;
  guards: Guard[];
  guardsFor?: SignInOptions["guardsFor"];
  satisfiesAny?: boolean;
  addressLists?: SignInOptions["addressLists"];
}

/** They come with most passthrough Ingresses, and ask for what happens anyway. */
const IMPLIED_BY_PASSTHROUGH = ["backend-protocol", "ssl-redirect", "force-ssl-redirect"];
const ADDRESS_LISTS = ["whitelist-source-range", "denylist-source-range"];

export function readNginxOptions(ingress: KubeObject, findings: Findings, lookups: ClassLookups): NginxOptions {
  const annotations = new Annotations(ingress, findings, lookups.profile.ingress?.annotationDefaults);
  const canary = readCanary(annotations);
  if (canary) return { annotations, canary, reaching: readReaching(annotations, ingress), guards: [] };
  if (annotations.guarding("ssl-passthrough", flag)) {
    for (const name of IMPLIED_BY_PASSTHROUGH) annotations.text(name);
    warnOfUnguardedStream(annotations, findings, lookups.profile);
    for (const name of ADDRESS_LISTS.filter((each) => annotations.isDefault(each))) {
      annotations.warn(name, "does not apply with ssl-passthrough, as in ingress-nginx. A RoutePolicy's list does.");
    }
    reportUnread(annotations, "With ssl-passthrough the proxy sees no request.");
    return { annotations, passthrough: true, toHttps: "always", guards: [] };
  }
  const nginx = {
    annotations,
    ...readProxying(annotations),
    reaching: readReaching(annotations, ingress),
    sticky: readAffinity(annotations),
    ...readRedirects(annotations),
    usesRegex: annotations.optional("use-regex", flag),
    ...readSnippetTexts(annotations),
    ...readHeaders(annotations, ingress, lookups.index),
    cors: readCors(annotations, lookups.profile.ingress?.corsCredentialsForAnyOrigin),
    ...readSignIn(annotations, ingress, findings, lookups, {
      ...readPolicyAnnotations(annotations),
      ...readLimits(annotations, objectKey(ingress), lookups.profile.ingress),
    }),
    clients: readClientCheck(annotations, ingress, lookups),
    backendTls: readBackendTls(annotations, ingress, lookups),
    handshake: readHandshake(annotations, lookups.profile),
    otherNames: readOtherNames(annotations),
    errors: readCustomErrors(annotations, ingress, lookups),
    mirrors: readMirrors(annotations, ingress, lookups),
    telemetry: readTelemetry(annotations, lookups.proxyProfile ?? lookups.profile),
  };
  checkModSecurity(annotations);
  reportUnread(annotations, "It is not supported, or lacks the annotation that it goes with.");
  return nginx;
}
