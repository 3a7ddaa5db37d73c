import * as z from "zod";
import { clusterNameSchema } from "./schemas.ts";

export const revisionNumberSchema = z.coerce.number("It must be a number.").int().min(1);

/** For `GET /v1/clusters/{name}/history`, which gives a `History`. */
export const historyQuerySchema = z.object({
  limit: z.coerce.number("It must be a number.").int().min(1).max(100).default(100),
});

/** For `GET /v1/clusters/{name}/history/{revision}`, which gives a `Revision`. */
export const revisionParamsSchema = z.object({ name: clusterNameSchema, revision: revisionNumberSchema });

/** For `GET /v1/clusters/{name}/history/{from}/diff/{to}`, which gives a `RevisionDiff`. */
export const revisionPairSchema = z.object({
  name: clusterNameSchema,
  from: revisionNumberSchema,
  to: revisionNumberSchema,
});
