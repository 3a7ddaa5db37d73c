import type { Upstream } from "../model/upstreams.ts";
import { mutateRequest, setHeader } from "../xds/headers.ts";
import type { Json } from "../xds/messages.ts";

// Only the cluster that a route names runs filters, whichever of its members gets the request. So a stand-in's
// endpoints hold what it is told, and the filter sets nothing for an endpoint that holds none.

const TOLD = "wakegate.told";

/** Fields for each endpoint of an upstream. */
export function standInMetadata({ told }: Upstream): Json | undefined {
  const values = told && Object.fromEntries(told.map(({ name, value }) => [name, value]));
  return values && { metadata: { filter_metadata: { [TOLD]: { "x-code": "503", ...values } } } };
}

export function tellingStep(told: NonNullable<Upstream["told"]>): Json {
  const names = ["x-code", ...told.map(({ name }) => name)];
  const isStandIn = `'${TOLD}' in xds.upstream_host_metadata.filter_metadata`;
  const options = [
    ...names.map((name) => setHeader(name, `%UPSTREAM_METADATA(${TOLD}:${name})%`)),
    setHeader("x-format", `%CEL(${isStandIn} ? request.headers['accept'] : '')%`),
  ];
  return mutateRequest(...options.map((append) => ({ append })));
}
