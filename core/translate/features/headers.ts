import * as z from "zod";
import { inField, isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Backend, Handling } from "../model/http.ts";
import type { HeaderChanges, MessageChanges } from "../model/messages.ts";
import { combineChanges } from "../routing/handling.ts";
import { isHost, requestChanges, responseChanges } from "../values/headers.ts";
import { type Feature, feature, narrowestWins } from "./feature.ts";

const headers = z.array(z.strictObject({ name: z.string().max(256), value: z.string().max(4096) })).max(16);

const headerChanges = z
  .strictObject({
    set: headers.describe("Replaces any header of the same name."),
    add: headers.describe("Keeps any header of the same name."),
    remove: z.array(z.string().max(256)).max(16),
  })
  .partial()
  .describe("Applied after the route's own filters.");

function headersFeature(side: "request" | "response"): Feature<HeaderChanges, z.output<typeof headerChanges>> {
  const field = `${side}Headers`;
  return feature({
    field,
    schema: headerChanges,
    whenInvalid: "ignore",
    merge: { ...narrowestWins, stacks: true },
    resolve({ set = [], add = [], remove = [] }): HeaderChanges | Problem {
      if (set.some(({ name }) => isHost(name)))
        return unsupported(`spec.${field}: A policy cannot change the Host header.`);
      const checked = (side === "request" ? requestChanges : responseChanges)({ set, add, remove });
      return inField(`spec.${field}`, isProblem(checked) ? checked : (checked[side] ?? { set, add, remove }));
    },
    // They join the rule's own changes, and so are rendered and told with those.
    amend: (handling, changes) => followedBy(handling, { [side]: changes }),
    envoy: {},
    describe: () => ({}),
  });
}

export const requestHeaders = headersFeature("request");
export const responseHeaders = headersFeature("response");

function followedBy({ action, changes }: Handling, last: MessageChanges): Partial<Handling> {
  if (action.kind !== "forward" || !action.backends.some(changesHeaders)) {
    return { changes: combineChanges(changes, last) };
  }
  // A backend's changes follow the rule's, so the policy's have to follow each backend's.
  const backends = action.backends.map(
    (backend): Backend =>
      backend.kind === "upstream" ? { ...backend, changes: combineChanges(backend.changes, last) } : backend,
  );
  return { action: { ...action, backends } };
}

function changesHeaders(backend: Backend): boolean {
  return backend.kind === "upstream" && (backend.changes.request ?? backend.changes.response) !== undefined;
}
