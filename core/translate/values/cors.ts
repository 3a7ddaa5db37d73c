import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Cors } from "../model/http.ts";
import { checkHeaderName } from "./headers.ts";

/** As the Gateway API's filter has it. */
export interface CorsSpec {
  allowOrigins: string[];
  allowMethods: string[];
  allowHeaders: string[];
  exposeHeaders: string[];
  allowCredentials: boolean;
  maxAge: number;
}

const ORIGIN = /^(?:\*|https?:\/\/(?:\*|(?:\*\.)?[a-z\d-]+(?:\.[a-z\d-]+)*)(?::\d{1,5})?)$/i;
const MAX_ORIGIN_LENGTH = 253;

export function compileCors(spec: CorsSpec): Cors | Problem {
  const { allowOrigins, allowMethods: methods, allowHeaders: headers, exposeHeaders, allowCredentials } = spec;
  const origins = parseOrigins(allowOrigins);
  if (isProblem(origins)) return origins;
  const method = methods.find((each) => !/^(?:\*|[A-Z]+)$/.test(each));
  if (method !== undefined) return unsupported(`${JSON.stringify(method)} is not an HTTP method.`);
  return (
    [...headers, ...exposeHeaders].map(checkHeaderName).find(isProblem) ?? {
      origins,
      methods,
      headers,
      // With credentials, a browser takes `*` for a header's name.
      exposedHeaders: allowCredentials ? exposeHeaders.filter((name) => name !== "*") : exposeHeaders,
      credentials: allowCredentials,
      maxAgeSeconds: spec.maxAge,
    }
  );
}

export function parseOrigins(texts: readonly string[]): string[] | Problem {
  const wrong = texts.find((each) => each.length > MAX_ORIGIN_LENGTH || !ORIGIN.test(each));
  if (wrong === undefined) return texts.map(plainOrigin);
  return unsupported(`${JSON.stringify(wrong)} is not an origin such as https://shop.example.`);
}

/** Browsers send an origin in lower case and without its default port. */
export function plainOrigin(origin: string): string {
  return origin.toLowerCase().replace(/^(http:.*):80$|^(https:.*):443$/, "$1$2");
}
