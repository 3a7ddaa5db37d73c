import type { OpenAPIHono } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import pLimit from "p-limit";
import type { Cluster } from "../../core/store/clusters.ts";
import type { ApiServices } from "../services/services.ts";
import { wake } from "../services/wake.ts";
import { clusterDetails, clusterInfo } from "./cluster-info.ts";
import * as routes from "./cluster-routes.ts";
import {
  change,
  clusterNamed,
  pageOfClusters,
  register,
  replaceAgent,
  replaceCredentials,
  reseal,
  unregister,
} from "./registry.ts";
import type { ClusterInfo } from "./schemas.ts";
import { scopeOf } from "./scope.ts";

const CONCURRENT_READS = 25;

export function addClusterRoutes(api: OpenAPIHono, services: ApiServices): void {
  const info = (cluster: Cluster): Promise<ClusterInfo> => clusterInfo(services, cluster);
  const named = ({ name }: { name: string }): Promise<Cluster> => clusterNamed(services, name);

  api.openapi(routes.listClusters, async (c) => {
    const { clusters, next } = await pageOfClusters(services, c.req.valid("query"), scopeOf(c));
    return c.json({ clusters: await pLimit(CONCURRENT_READS).map(clusters, info), next }, 200);
  });
  api.openapi(routes.addCluster, async (c) => c.json(await info(await register(services, c.req.valid("json"))), 201));
  api.openapi(routes.getCluster, async (c) => {
    const cluster = await named(c.req.valid("param"));
    return c.json(await clusterDetails(services, cluster), 200);
  });
  api.openapi(routes.changeCluster, async (c) => {
    return c.json(await info(await change(services, await named(c.req.valid("param")), c.req.valid("json"))), 200);
  });
  api.openapi(routes.replaceCredentials, async (c) => {
    return c.json(
      await info(await replaceCredentials(services, await named(c.req.valid("param")), c.req.valid("json"))),
      200,
    );
  });
  api.openapi(routes.replaceAgent, async (c) => {
    return c.json(
      await info(await replaceAgent(services, await named(c.req.valid("param")), c.req.valid("json"))),
      200,
    );
  });
  api.openapi(routes.resyncCluster, async (c) => {
    const before = await info(await named(c.req.valid("param")));
    if (before.paused) throw new HTTPException(409, { message: `${before.name} is paused; resume it first` });
    await wake(services, before.id);
    return c.json(before, 202);
  });
  api.openapi(routes.removeCluster, async (c) => {
    await unregister(services, await named(c.req.valid("param")));
    return c.body(null, 204);
  });
  api.openapi(routes.reseal, async (c) => c.json(await reseal(services, c.req.valid("query")), 200));
}
