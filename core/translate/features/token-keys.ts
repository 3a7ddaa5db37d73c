import * as z from "zod";
import { hiding, joined, type Phrase } from "../../common/phrases.ts";
import { inField, isProblem, type Problem, unsupported } from "../../common/problem.ts";
import { withoutQuery } from "../../common/redaction.ts";
import { connectionText } from "../routing/words.ts";
import { authoritiesRef, dataOf, keyRef, type Scope, serverAt, textAt } from "../snapshot/scope.ts";
import { keySet } from "../values/key-sets.ts";
import type { TokenKeys } from "../xds/tokens.ts";

const DEFAULT_KEY = "jwks";
const CACHE_SECONDS = 300;
const IN_AN_OBJECT = `in the policy's namespace. \`key\` is by default its only key, or else \`${DEFAULT_KEY}\`.`;

export const tokenKeysSchema = z
  .strictObject({
    inline: z.string().max(65_536).describe("A JSON Web Key Set (JWKS), or public keys or certificates in PEM."),
    configMapRef: keyRef.describe(`The same in a ConfigMap ${IN_AN_OBJECT}`),
    secretRef: keyRef.describe(`The same in a Secret ${IN_AN_OBJECT}`),
    url: z
      .string()
      .max(2048)
      .describe("Where the proxy fetches a JWKS: at NAME.NAMESPACE.svc, or at any host if the class allows hosts."),
    caCertificateRef: authoritiesRef.describe("Its `ca.crt` verifies an HTTPS `url`, in place of the system's list."),
    cacheSeconds: z.int().min(1).max(86_400).describe(`How long fetched keys are used; ${CACHE_SECONDS} by default.`),
  })
  .partial()
  .describe("The keys that verify signatures: exactly one of `inline`, `configMapRef`, `secretRef` and `url`.");

type Spec = z.output<typeof tokenKeysSchema>;

/** `path` is the field that holds `spec`. */
export function resolveTokenKeys(spec: Spec, path: string, scope: Scope): TokenKeys | Problem {
  const { inline, configMapRef, secretRef, url, caCertificateRef, cacheSeconds } = spec;
  const given = Object.entries({ inline, configMapRef, secretRef, url }).filter(([, value]) => value !== undefined);
  if (given.length !== 1) return unsupported(`${path}: Set exactly one of inline, configMapRef, secretRef and url.`);
  const field = `${path}.${given[0]?.[0]}`;
  if (url !== undefined) return inField(field, fetched(url, spec, scope));
  if (caCertificateRef || cacheSeconds) return unsupported(`${path}: caCertificateRef and cacheSeconds need a url.`);
  const ref = secretRef ?? configMapRef;
  const text = ref ? textIn(secretRef ? "Secret" : "ConfigMap", ref, scope) : (inline ?? "");
  const jwks = inField(field, isProblem(text) ? text : keySet(text));
  return isProblem(jwks) ? jwks : { jwks };
}

function textIn(kind: "Secret" | "ConfigMap", { name, key }: z.output<typeof keyRef>, scope: Scope): string | Problem {
  const data = dataOf(kind, name, scope);
  const [only] = !isProblem(data) && data.size === 1 ? data.keys() : [];
  return textAt(kind, { name, key: key ?? only ?? DEFAULT_KEY }, scope);
}

function fetched(text: string, { caCertificateRef, cacheSeconds }: Spec, scope: Scope): TokenKeys | Problem {
  const server = serverAt(text, caCertificateRef, scope);
  if (isProblem(server)) return server;
  const { url, upstream } = server;
  if (caCertificateRef && url.protocol !== "https:") return unsupported("It must be HTTPS to use caCertificateRef.");
  const target = url.pathname + url.search;
  if (!/^[\w\-.~!$&'()*+,;=:@/?%]*$/.test(target)) return unsupported("It holds a character that must be escaped.");
  return { url: url.origin + target, upstream, cacheSeconds: cacheSeconds ?? CACHE_SECONDS };
}

export function tokenKeysText(keys: TokenKeys): Phrase {
  if ("jwks" in keys) return hiding("given keys", keys.jwks);
  const { url, upstream, cacheSeconds } = keys;
  return joined(
    [hiding(`keys from ${withoutQuery(url)}`, url), connectionText(upstream), `kept ${cacheSeconds} s`],
    " ",
  );
}
