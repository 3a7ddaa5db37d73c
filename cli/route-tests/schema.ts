import * as z from "zod";
import { HEADER_NAME } from "../../core/common/header-names.ts";
import { WAKEGATE_API_VERSION } from "../../core/common/names.ts";
import { explainQuestionSchema } from "../../core/inspect/explain/schema.ts";
import { ROUTE_TEST_KIND } from "../input/types.ts";

const ROUTE_TEST = { apiVersion: WAKEGATE_API_VERSION, kind: ROUTE_TEST_KIND } as const;

const MAX_TESTS = 10_000;
const asked = explainQuestionSchema.shape;

const text = z.string("Must be a string; put it in quotes");
const name = text.trim().min(1, "Must not be empty");
const headerName = z.string().regex(HEADER_NAME);
const headerValue = text
  .max(8192)
  .regex(/^[\t -~]*$/, "Must be ASCII on one line")
  .trim();
const hasEntries = (value: object): boolean => Object.keys(value).length > 0;

function headers<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z.record(headerName, value, {
    error: ({ code }) =>
      code === "invalid_key" ? "Must be a header's name" : "Must be a map, such as { x-user: ann }",
  });
}

const sentHeaders = headers(headerValue).refine(
  (given) => !Object.keys(given).some((each) => /^(?:content-length|transfer-encoding|upgrade|expect)$/i.test(each)),
  "A test sends no body and upgrades no connection, so leave out Content-Length, Transfer-Encoding, Expect and Upgrade",
);

const expectedHeaders = headers(
  z.union(
    [headerValue, z.strictObject({ absent: z.literal(true) })],
    "Must be a string in quotes, or { absent: true }",
  ),
).refine(hasEntries, "Must name a header");

const backend = text.regex(
  /^(?:[a-z\d-]+\/)?[a-z\d][a-z\d.-]*(?::\d{1,5})?$/,
  "Must be a Service's name, with an optional namespace and port, such as shop or web/shop:80",
);

const expectationSchema = z
  .strictObject({
    backend,
    backends: z
      .record(backend, z.number("Must be a weight, such as 90").min(0), {
        error: ({ code }) =>
          code === "invalid_key" ? "Must be a Service's name" : "Must be a map, such as { shop: 90, canary: 10 }",
      })
      .refine((weights) => Object.values(weights).some((weight) => weight > 0), "Must give some backend a weight"),
    host: name,
    path: text.startsWith("/", "Must start with /"),
    requestHeaders: expectedHeaders,
    status: z.int("Must be a number, such as 404").min(200).max(599),
    redirect: name,
    responseHeaders: expectedHeaders,
  })
  .partial()
  .refine(hasEntries, {
    error: "It expects nothing. Give a backend, a status, a redirect, a path or headers",
    when: ({ issues }) => issues.length === 0,
  })
  .refine(({ backend, backends }) => !(backend && backends), "Give backend or backends, not both");
export type Expectation = z.output<typeof expectationSchema>;

const assumptions = z.array(z.enum(["ChecksPass", "PatchesChangeNothing"]));
export type Assumption = z.output<typeof assumptions>[number];

const testSchema = z.strictObject({
  name: name.optional(),
  request: z.strictObject({
    url: asked.url,
    method: text.toUpperCase().pipe(asked.method.unwrap()).default("GET"),
    headers: sentHeaders
      .default({})
      .transform((given) => Object.entries(given).map(([name, value]) => ({ name, value })))
      .pipe(asked.headers.unwrap()),
    clientAddress: asked.clientAddress,
  }),
  backendHeaders: sentHeaders.default({}),
  expect: expectationSchema,
  gateway: asked.gateway,
  assume: assumptions.optional(),
  liveOnly: z.boolean().default(false),
});

export const routeTestSchema = z.strictObject({
  apiVersion: z.literal(ROUTE_TEST.apiVersion, `Must be ${ROUTE_TEST.apiVersion}`),
  kind: z.literal(ROUTE_TEST.kind, `Must be ${ROUTE_TEST.kind}`),
  // Tools such as Kustomize and Helm add these to all that they print.
  metadata: z.strictObject({
    name,
    namespace: name.optional(),
    labels: z.unknown().optional(),
    annotations: z.unknown().optional(),
  }),
  spec: z.strictObject({
    gateway: asked.gateway,
    assume: assumptions.default([]),
    tests: z.array(testSchema).min(1, "It holds no test").max(MAX_TESTS, `Must hold at most ${MAX_TESTS} tests`),
  }),
});
