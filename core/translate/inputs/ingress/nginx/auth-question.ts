import { type KubeObject, namespaceOf } from "../../../../common/kube-object.ts";
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import { decodeText } from "../../../../common/text.ts";
import { questionOf, signInUrl } from "../../../guards/auth-request.ts";
import type { Question } from "../../../model/guards.ts";
import type { ObjectIndex } from "../../../snapshot/object-index.ts";
import type { KnownVariables } from "../../../values/templates.ts";
import { type Annotations, flag, list, oneOf } from "./annotations.ts";
import { readVerdictCache } from "./auth-cache.ts";
import { JUDGE_METHODS, type JudgeHeader, judgeHeader, readAuthSnippet } from "./auth-snippet.ts";
import { ownData } from "./references.ts";

const MAX_HEADERS = 64;

/** ingress-nginx sends these only beside `auth-method`. */
const WITH_METHOD: JudgeHeader[] = [
  { name: "x-original-uri", value: [{ variable: "request_uri" }] },
  { name: "x-scheme", value: [{ variable: "scheme" }] },
];

/** All that goes with `auth-url` but the judge's place. */
export function readQuestion(
  annotations: Annotations,
  path: string,
  { ingress, lookups, known }: { ingress: KubeObject; lookups: { index: ObjectIndex }; known: KnownVariables },
): Question | undefined {
  // ingress-nginx takes an empty annotation for none.
  const given = <T>(name: string, parse: (text: string) => T | Problem): T | undefined =>
    annotations.text(name) ? annotations.guarding(name, parse) : undefined;
  const returnedHeaders = list(annotations.text("auth-response-headers") ?? "");
  const method = given("auth-method", oneOf(...JUDGE_METHODS));
  const redirect = given("auth-request-redirect", (text) => judgeHeader("x-auth-request-redirect", text, known));
  const listed = given("auth-proxy-set-headers", (text) => headersIn(text, namespaceOf(ingress), lookups.index, known));
  const { headers: written = [], ...snippet } = readAuthSnippet(annotations, known) ?? {};
  const headers = [...(method ? WITH_METHOD : []), ...(redirect ?? []), ...(listed ?? []), ...written];
  const parameter = annotations.text("auth-signin-redirect-param");
  const rest = {
    ...(method && { method }),
    ...(headers.length > 0 && { headers }),
    ...snippet,
    // Without the sign-in, clients get the 401, so the service stays closed.
    signIn: annotations.optional("auth-signin", (url) => (url ? signInUrl(url, parameter, known) : undefined)),
    alwaysSetsCookies: annotations.optional("auth-always-set-cookie", flag) || undefined,
    cache: readVerdictCache(annotations, known),
  };
  const question = questionOf({ path, returnedHeaders, known });
  if (!isProblem(question)) return { ...question, ...rest };
  annotations.refuse("auth-url", question.message);
  return undefined;
}

function headersIn(
  text: string,
  namespace: string,
  index: ObjectIndex,
  known: KnownVariables,
): JudgeHeader[] | Problem {
  const found = ownData("ConfigMap", text, namespace, index);
  if (isProblem(found)) return found;
  const data = [...found.data];
  if (data.length > MAX_HEADERS) return unsupported(`It can set ${MAX_HEADERS} headers at most.`);
  const headers = data.map(([header, value]) => judgeHeader(header, decodeText(value).trim(), known));
  return headers.find(isProblem) ?? headers.flatMap((each) => (isProblem(each) ? [] : each));
}
