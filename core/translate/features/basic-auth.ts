import * as z from "zod";
import { uniqueBy } from "../../common/collections.ts";
import { namespaceOf } from "../../common/kube-object.ts";
import { inField, isProblem, isValid, type Problem, summarize, unsupported } from "../../common/problem.ts";
import { basicAuthGuard, checkRealm } from "../guards/basic-auth.ts";
import type { BasicAuth } from "../model/guards.ts";
import { dataOf, keyRef, type Scope, textAt } from "../snapshot/scope.ts";
import { readHtpasswd, unusableText } from "../values/htpasswd.ts";
import { hidingHeaders, identityHeader } from "./credentials.ts";
import { feature, narrowestWins } from "./feature.ts";

/** The keys that ingress-nginx and Envoy Gateway read. */
const USUAL_KEYS = ["auth", ".htpasswd"];

interface Passwords {
  /** Absent where a wider policy's is lifted. */
  guard?: BasicAuth;
  hidden: string[];
}

const secretRef = keyRef.extend({
  name: keyRef.shape.name.describe("A Secret in the policy's namespace."),
  key: keyRef.shape.key.describe("The default is `auth`, `.htpasswd`, or the Secret's only key."),
});

export const basicAuth = feature({
  field: "basicAuth",
  schema: z
    .strictObject({
      secretRefs: z
        .array(secretRef)
        .max(16)
        .describe("Files that `htpasswd` wrote. An empty list lifts a wider policy's."),
      realm: z
        .string()
        .max(256)
        .optional()
        .describe("What a browser files the password under; `Restricted` by default."),
      userHeader: z
        .string()
        .max(256)
        .optional()
        .describe("Tells the backend the user's name. A client's own is removed."),
      hideCredentials: z.boolean().optional().describe("Keeps `Authorization` from the backend. The default is false."),
    })
    .describe("Asks for a name and a password. A request without a right pair gets 401."),
  whenInvalid: "close",
  identifies: true,
  merge: narrowestWins,
  resolve(spec, scope): Passwords | Problem {
    const files = spec.secretRefs.map((ref, index) =>
      inField(`spec.basicAuth.secretRefs[${index}]`, usersAt(ref, scope)),
    );
    const realm = spec.realm && inField("spec.basicAuth.realm", checkRealm(spec.realm));
    const userHeader = inField("spec.basicAuth.userHeader", identityHeader(spec.userHeader));
    if (isProblem(realm)) return realm;
    if (isProblem(userHeader)) return userHeader;
    if (files.length === 0) return { hidden: [] };
    const users = uniqueBy(files.filter(isValid<string[]>).flat(), (line) => line.slice(0, line.indexOf(":"))).join(
      "\n",
    );
    const guard: BasicAuth = { kind: "basic-auth", users, realm, userHeader };
    return summarize(files.filter(isProblem)) ?? { guard, hidden: spec.hideCredentials ? ["authorization"] : [] };
  },
  identityHeaders: ({ guard }) => (guard?.userHeader ? [guard.userHeader] : []),
  amend: (handling, { hidden }) => hidingHeaders(handling, hidden),
  envoy: { filters: { password: ({ guard }) => (guard ? basicAuthGuard.filters(guard) : []) } },
  describe: ({ guard }) => ({ passwords: guard && basicAuthGuard.describe(guard) }),
  judge: ({ guard }, request) => guard && basicAuthGuard.judge(guard, request),
});

function usersAt({ name, key }: z.output<typeof secretRef>, scope: Scope): string[] | Problem {
  const data = dataOf("Secret", name, scope);
  if (isProblem(data)) return data;
  const [onlyKey] = data.size === 1 ? data.keys() : [];
  const text = textAt(
    "Secret",
    { name, key: key ?? USUAL_KEYS.find((each) => data.has(each)) ?? onlyKey ?? "auth" },
    scope,
  );
  if (isProblem(text)) return text;
  const { users, unusable } = readHtpasswd(text);
  const why = unusableText(unusable) ?? (users.length === 0 && "It has no users.");
  return why ? unsupported(`Secret ${namespaceOf(scope.owner)}/${name}: ${why}`) : users;
}
