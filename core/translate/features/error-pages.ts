import * as z from "zod";
import { joined, type Phrase } from "../../common/phrases.ts";
import { inField, isProblem, isValid, type Problem, summarize, unsupported } from "../../common/problem.ts";
import type { ErrorPage } from "../model/http.ts";
import { pageText } from "../routing/pages.ts";
import { backendName } from "../routing/words.ts";
import { type Scope, serviceAt, serviceRef } from "../snapshot/scope.ts";
import { feature, narrowestWins } from "./feature.ts";
import { pageContent, readPage } from "./page-content.ts";

const errorStatus = z.int().min(400).max(599);

const errorPage = z.strictObject({
  statuses: z.array(errorStatus).max(64).optional().describe("The statuses that get this page."),
  ranges: z
    .array(z.strictObject({ from: errorStatus.describe("The first."), to: errorStatus.describe("The last.") }))
    .max(8)
    .optional()
    .describe("Ranges of statuses that get this page."),
  ...pageContent.shape,
  service: serviceRef.optional().describe("Is asked for the page each time, in place of `body`."),
});

export const errorPages = feature({
  field: "errorPages",
  schema: z
    .array(errorPage)
    .max(16)
    .describe("The first that has an error's status replaces its body. An empty list lifts a wider policy's."),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve(specs, scope): ErrorPage[] | Problem {
    const pages = specs.map((spec, index) => readErrorPage(spec, `spec.errorPages[${index}]`, scope));
    return summarize(pages.filter(isProblem)) ?? pages.filter(isValid);
  },
  upstreams: (pages) => pages.flatMap((each) => ("upstream" in each ? each.upstream : [])),
  // All routes of a port share their pages, so the route table renders them.
  envoy: {},
  describe: (pages) => ({ "error pages": joined(pages.map(errorPageText), "; ") }),
});

function readErrorPage(spec: z.output<typeof errorPage>, field: string, scope: Scope): ErrorPage | Problem {
  const { statuses = [], service } = spec;
  const ranges = [...statuses.map((status) => ({ from: status, to: status })), ...(spec.ranges ?? [])];
  if (ranges.length === 0) return unsupported(`${field}: It needs statuses or ranges.`);
  if (ranges.some(({ from, to }) => from > to)) return unsupported(`${field}.ranges: A range ends before it starts.`);
  const page = readPage(spec, field, scope);
  if (isProblem(page)) return page;
  if (page && !service) return { ranges, page };
  if (page || !service) return unsupported(`${field}: It needs exactly one of body, bodyFrom and service.`);
  const upstream = inField(`${field}.service`, serviceAt(service, scope));
  return isProblem(upstream) ? upstream : { ranges, upstream };
}

function errorPageText(each: ErrorPage): Phrase {
  const statuses = each.ranges.map(({ from, to }) => (from === to ? from : `${from}-${to}`)).join(",");
  const given =
    "page" in each ? pageText(each.page) : `${each.told ? "the answer" : "a page"} of ${backendName(each.upstream)}`;
  return joined([each.ownOnly ? `the proxy's own ${statuses}` : statuses, given], " get ");
}
