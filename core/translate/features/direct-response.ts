import * as z from "zod";
import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Page } from "../model/http.ts";
import { feature, narrowestWins } from "./feature.ts";
import { pageContent, readPage } from "./page-content.ts";

const FIELD = "spec.directResponse";
export const WITHOUT_BODY = new Set([204, 205, 304]);

export const directResponse = feature({
  field: "directResponse",
  schema: z
    .strictObject({
      status: z.int().min(200).max(599).optional().describe("Needed, except in `{}`, which lifts a wider policy's."),
      ...pageContent.shape,
    })
    .describe("The proxy answers in place of the backends, after the route's guards."),
  // It may be all that keeps requests from a path.
  whenInvalid: "close",
  merge: narrowestWins,
  resolve({ status, ...content }, scope): { status?: number; page?: Page } | Problem {
    const page = readPage(content, FIELD, scope);
    if (isProblem(page)) return page;
    if (status === undefined) return page ? unsupported(`${FIELD}.status: A body needs a status.`) : {};
    if (page?.body && WITHOUT_BODY.has(status)) return unsupported(`${FIELD}: A ${status} response has no body.`);
    return { status, ...(page?.body && { page }) };
  },
  // A rule that answers by itself takes every spelling of its paths anyway.
  mayBeAvoided: true,
  // A closed rule stays closed. A redirect stays too: an Ingress's to HTTPS has none of its rule's guards.
  amend: ({ action }, { status, ...direct }) =>
    status && action.kind === "forward" ? { action: { kind: "respond", status, direct } } : {},
  envoy: {},
  describe: () => ({}),
});
