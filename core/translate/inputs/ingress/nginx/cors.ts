import { isProblem } from "../../../../common/problem.ts";
import type { Cors } from "../../../model/http.ts";
import { compileCors, plainOrigin } from "../../../values/cors.ts";
import { type Annotations, flag, list, wholeNumber } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

const METHODS = "GET, PUT, POST, DELETE, PATCH, OPTIONS";
const HEADERS =
  "DNT, Keep-Alive, User-Agent, X-Requested-With, If-Modified-Since, Cache-Control, Content-Type, Range, Authorization";

/** Apps and browser extensions have schemes of their own, and a sandboxed page has no origin. */
const NOT_OF_THE_WEB = /^(?:null|(?!https?:)[a-z]{1,30}:\/\/(?:\*\.)?[A-Za-z\d.-]{0,200}(?::\d{1,5})?)$/;
/** ingress-nginx passes over these. */
const LACKS_SCHEME = /^(?!null$)(?:\*\.)?[A-Za-z\d.-]+(?::\d+)?$/;

export function readCors(annotations: Annotations, credentialsForAny: boolean | undefined): Cors | undefined {
  if (!annotations.optional("enable-cors", flag)) return undefined;
  const written = list(annotations.text("cors-allow-origin") ?? "*");
  const bare = written.find((origin) => LACKS_SCHEME.test(origin));
  if (bare) {
    annotations.note(
      "cors-allow-origin",
      `allows nothing by ${JSON.stringify(bare.slice(0, 100))}, which lacks a scheme.`,
    );
  }
  const origins = written.filter((origin) => !LACKS_SCHEME.test(origin));
  const words = (name: string, otherwise: string): string[] =>
    list((annotations.text(name) || otherwise).replace(/\s+/g, ","));
  // ingress-nginx answers with a literal star, which browsers refuse with credentials. Envoy names the origin that asked.
  const isForAny = origins.includes("*");
  const wanted = annotations.guarding("cors-allow-credentials", flag) ?? true;
  if (wanted && isForAny && credentialsForAny === undefined) {
    annotations.warn(
      "enable-cors",
      "lets every site read responses with its visitor's cookies, which ingress-nginx does not. List the origins, or set cors-allow-credentials to false.",
      "OpenToEverySite",
    );
  }
  const cors = compileCors({
    allowOrigins: origins.filter((origin) => !NOT_OF_THE_WEB.test(origin)),
    allowMethods: words("cors-allow-methods", METHODS).map((method) => method.toUpperCase()),
    allowHeaders: words("cors-allow-headers", HEADERS),
    exposeHeaders: words("cors-expose-headers", ""),
    allowCredentials: wanted && !(isForAny && credentialsForAny === false),
    maxAge: annotations.optional("cors-max-age", wholeNumber(0, 2 ** 31 - 1)) ?? 1_728_000,
  });
  if (isProblem(cors)) {
    annotations.refuse("enable-cors", cors.message);
    return undefined;
  }
  const hasWildcard = origins.some((origin) => origin.includes("*."));
  return { ...cors, origins: origins.map(plainOrigin), ...(hasWildcard && { oneLabel: true }) };
}

export const CORS_ROWS: AnnotationRow[] = [
  {
    names: ["enable-cors"],
    support: "honoured",
    effect: "The proxy answers preflight requests, and lets pages of the allowed origins read responses.",
    differs:
      "A preflight gets 200 and not 204, and any other OPTIONS request goes to the backend. " +
      "The allowed methods and headers are named only in answers to preflights.",
  },
  {
    names: ["cors-allow-origin"],
    support: "honoured",
    effect:
      "Origins of any scheme, `null`, or `*`, which is the default. In `https://*.example.com` the star is one label.",
    differs:
      "With `*` the answer names the origin that asked, so browsers also send credentials. That warns, unless " +
      "`cors-allow-credentials` is `false` or the class sets `ingress.corsCredentialsForAnyOrigin`, as `migrate` does. A malformed origin closes the Ingress, where ingress-nginx allows all.",
    goesWith: ["enable-cors"],
  },
  {
    names: ["cors-allow-methods", "cors-allow-headers", "cors-expose-headers"],
    support: "honoured",
    effect: "The methods and headers that a page may send, and the headers that it may read.",
    goesWith: ["enable-cors"],
  },
  {
    names: ["cors-allow-credentials"],
    support: "honoured",
    effect: "Whether a page may send cookies and passwords. The default is `true`.",
    goesWith: ["enable-cors"],
  },
  {
    names: ["cors-max-age"],
    support: "honoured",
    effect: "Seconds for which a browser may keep a preflight's answer. The default is 20 days.",
    goesWith: ["enable-cors"],
  },
];
