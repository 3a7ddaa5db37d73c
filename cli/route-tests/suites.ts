import { isFields } from "../../core/common/kube-object.ts";
import type { ExplainQuestion } from "../../core/inspect/explain/schema.ts";
import type { Header } from "../../core/translate/model/messages.ts";
import type { Source } from "../input/documents.ts";
import { parseAt } from "../input/mistakes.ts";
import { type PlaceOf, writtenIn } from "../input/written.ts";
import { type Assumption, type Expectation, routeTestSchema } from "./schema.ts";

export interface RouteTest {
  suite: string;
  name: string;
  /** `file:line`. */
  place: string;
  /** Of a backend that is named without one. */
  namespace: string;
  question: ExplainQuestion;
  backendHeaders: Header[];
  expect: Expectation;
  assume: Assumption[];
  liveOnly: boolean;
}

/** Whatever looks like one is checked as one, so that a slip in its kind does not leave its tests out unseen. */
function isMeantAsSuite(value: unknown): boolean {
  if (!isFields(value)) return false;
  const lists = [value.tests, isFields(value.spec) && value.spec.tests].filter(Array.isArray);
  const hasTest = [value, ...lists.flat()].some((each) => isFields(each) && "request" in each && "expect" in each);
  return hasTest || /^routes?.?tests?$/i.test(String(value.kind));
}

function testsIn(value: unknown, placeOf: PlaceOf, namespace: string): RouteTest[] {
  const { metadata, spec } = parseAt(routeTestSchema, value, placeOf);
  return spec.tests.map(({ name, request, backendHeaders, gateway, assume, ...test }, index) => {
    const question = { ...request, gateway: gateway ?? spec.gateway, files: [] };
    return {
      ...test,
      suite: metadata.name,
      name: name ?? `${request.method} ${request.url}`,
      place: placeOf(["spec", "tests", index]),
      namespace: metadata.namespace ?? namespace,
      question,
      backendHeaders: Object.entries(backendHeaders).map(([name, value]) => ({ name, value })),
      assume: assume ?? spec.assume,
    };
  });
}

/** The tests of every RouteTest among the sources, in their order. */
export function parseTests(sources: readonly Source[], namespace: string): RouteTest[] {
  // Parsing takes most of a run's time, and most files are only manifests.
  const candidates = sources.filter(({ text }) => /routes?.?test|expect/i.test(text));
  return candidates.flatMap((source) =>
    [...writtenIn([source], { keepNulls: true })]
      .filter(({ value }) => isMeantAsSuite(value))
      .flatMap(({ value, placeOf }) => testsIn(value, placeOf, namespace)),
  );
}
