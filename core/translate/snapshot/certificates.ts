import { X509Certificate } from "node:crypto";
import { memoize } from "../../common/collections.ts";
import { wildcardOver } from "../../common/hostnames.ts";
import { isProblem, Problem } from "../../common/problem.ts";
import type { Certificate, KeyPair } from "../model/certificates.ts";
import { INVALID_CERTIFICATE, keyPairOf } from "./key-pairs.ts";
import type { ObjectIndex } from "./object-index.ts";
import type { Referent } from "./reference-grants.ts";

export function loadCertificate(
  { namespace, name }: Pick<Referent, "namespace" | "name">,
  index: ObjectIndex,
): Certificate | Problem {
  const ref = { kind: "Secret", namespace, name } as const;
  const source = `${namespace}/${name}`;
  const secret = index.get(ref);
  if (!secret) return new Problem(INVALID_CERTIFICATE, `Secret ${source} ${index.whyMissing(ref)}.`);
  const keyPair = keyPairOf(secret);
  return isProblem(keyPair)
    ? new Problem(INVALID_CERTIFICATE, `Secret ${source} ${keyPair.message}.`)
    : { source, keyPair };
}

/** What a client checks in a server's certificate. Today's clients ignore the common name. */
interface Leaf {
  expiresAt: Date;
  names: readonly string[];
}

export const leafOf = memoize(({ chain }: KeyPair): Leaf => {
  const { validTo, subjectAltName = "" } = new X509Certificate(chain);
  const names = [...subjectAltName.matchAll(/(?:^|, )DNS:([^,"]+)/g)].map(([, name = ""]) => name.toLowerCase());
  return { expiresAt: new Date(validTo), names };
});

/** In a certificate a wildcard stands for one label. */
export function isValidFor(keyPair: KeyPair, host: string): boolean {
  const { names } = leafOf(keyPair);
  return names.includes(host) || names.includes(wildcardOver(host));
}
