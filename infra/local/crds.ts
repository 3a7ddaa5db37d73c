import { readFile } from "node:fs/promises";
import type { Channel, Release } from "../programs/gateway-api-crds.ts";
import { findGatewayApiCrds } from "../programs/index.ts";
import type { Admin } from "./admin.ts";
import { poll } from "./poll.ts";

type Crd = {
  spec: { group: string; names: { plural: string }; versions: { name: string; served: boolean }[] };
};

const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** Installs the Gateway API's CRDs in a new cluster, and returns once their objects can be written. */
export async function installGatewayApi(
  admin: Admin,
  channel: Channel,
  signal?: AbortSignal,
  release?: Release,
): Promise<void> {
  const files = await Promise.all(
    (await findGatewayApiCrds(channel, undefined, release)).map((path) => readFile(path, "utf8")),
  );
  const definitions = files.filter((text) => /^kind: CustomResourceDefinition$/m.test(text));
  await Promise.all(
    definitions.map(async (text) => {
      // Sent as they are, since the API server reads megabytes of YAML much faster than we do.
      const { spec } = await admin.request<Crd>("POST", CRDS, text, "application/yaml");
      for (const { name } of spec.versions.filter(({ served }) => served)) {
        await poll(
          spec.names.plural,
          () => checkServed(admin, `/apis/${spec.group}/${name}`, spec.names.plural),
          signal,
        );
      }
    }),
  );
}

async function checkServed(admin: Admin, base: string, plural: string): Promise<void> {
  const { resources } = await admin.request<{ resources: { name: string }[] }>("GET", base);
  if (!resources.some(({ name }) => name === plural)) throw new Error(`${base} does not list ${plural}`);
  await admin.request("GET", `${base}/${plural}`);
}
