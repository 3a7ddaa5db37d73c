import { Buffer } from "node:buffer";
import * as z from "zod";
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import { decodeText } from "../../../../common/text.ts";
import { checkRealm } from "../../../guards/basic-auth.ts";
import type { BasicAuth } from "../../../model/guards.ts";
import type { ObjectIndex } from "../../../snapshot/object-index.ts";
import { readHtpasswd, unusableText } from "../../../values/htpasswd.ts";
import { type Annotations, oneOf, ownSecretName } from "./annotations.ts";

const dataSchema = z.record(z.string(), z.string()).catch({});

export function readBasicAuth(annotations: Annotations, namespace: string, index: ObjectIndex): BasicAuth | undefined {
  if (!annotations.values.has("auth-type")) return undefined;
  annotations.guarding("auth-type", oneOf("basic"));
  const isMap = annotations.guarding("auth-secret-type", oneOf("auth-file", "auth-map")) === "auth-map";
  if (!annotations.values.has("auth-secret")) annotations.refuse("auth-type", "It needs auth-secret.");
  const realm = annotations.optional("auth-realm", checkRealm);
  const unit = isMap ? "Entry" : "Line";
  const file = annotations.guarding("auth-secret", (text) => {
    const name = ownSecretName(text, namespace);
    const htpasswd = isProblem(name) ? name : passwordsIn(namespace, name, isMap, index);
    if (isProblem(htpasswd)) return htpasswd;
    const read = readHtpasswd(htpasswd);
    if (read.users.length > 0) return read;
    return unsupported(`No user can sign in. ${unusableText(read.unusable, unit) ?? "The Secret names none."}`);
  });
  if (!file) return undefined;
  const why = unusableText(file.unusable, unit);
  if (why) annotations.warn("auth-secret", `has users who cannot sign in (${file.unusable.length}). ${why}`);
  return { kind: "basic-auth", users: file.users.join("\n"), realm, hidesPassword: true };
}

function passwordsIn(namespace: string, name: string, isMap: boolean, index: ObjectIndex): string | Problem {
  const ref = { kind: "Secret", namespace, name } as const;
  const secret = index.get(ref);
  if (!secret) return unsupported(`Secret ${namespace}/${name} ${index.whyMissing(ref)}.`);
  const data = dataSchema.parse(secret.data);
  const decoded = (key: string): string => decodeText(Buffer.from(data[key] ?? "", "base64"));
  if (!isMap) return data.auth ? decoded("auth") : unsupported(`Secret ${namespace}/${name} has no key auth.`);
  return Object.keys(data)
    .sort()
    .map((user) => `${user}:${decoded(user).trim()}`)
    .join("\n");
}
