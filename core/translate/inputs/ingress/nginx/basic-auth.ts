import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import { decodeText } from "../../../../common/text.ts";
import { checkRealm } from "../../../guards/basic-auth.ts";
import type { BasicAuth } from "../../../model/guards.ts";
import type { ObjectIndex } from "../../../snapshot/object-index.ts";
import { readHtpasswd, unusableText } from "../../../values/htpasswd.ts";
import { type Annotations, oneOf } from "./annotations.ts";
import { ownData } from "./references.ts";

export function readBasicAuth(annotations: Annotations, namespace: string, index: ObjectIndex): BasicAuth | undefined {
  if (!annotations.values.has("auth-type")) return undefined;
  annotations.guarding("auth-type", oneOf("basic"));
  const isMap = annotations.guarding("auth-secret-type", oneOf("auth-file", "auth-map")) === "auth-map";
  if (!annotations.values.has("auth-secret")) annotations.refuse("auth-type", "It needs auth-secret.");
  const realm = annotations.optional("auth-realm", checkRealm);
  const unit = isMap ? "Entry" : "Line";
  const file = annotations.guarding("auth-secret", (text) => {
    const htpasswd = passwordsIn(text, namespace, isMap, index);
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

function passwordsIn(text: string, namespace: string, isMap: boolean, index: ObjectIndex): string | Problem {
  const found = ownData("Secret", text, namespace, index);
  if (isProblem(found)) return found;
  if (isMap) return [...found.data].map(([user, hash]) => `${user}:${decodeText(hash).trim()}`).join("\n");
  const file = found.data.get("auth");
  return file?.length ? decodeText(file) : unsupported(`Secret ${namespace}/${found.name} has no key auth.`);
}
