import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as z from "zod";
import { SERVICE_ACCOUNT_USER } from "../../core/common/names.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { Services } from "../services/services.ts";
import { Bell } from "./bell.ts";

const reviewSchema = z.object({
  apiVersion: z.string().default("admission.k8s.io/v1"),
  request: z.object({
    uid: z.string(),
    dryRun: z.boolean().nullish(),
    userInfo: z.object({ username: z.string().optional() }).optional(),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
});

// Two objects at the API server's own limit of 3 MB.
const MAX_BODY_BYTES = 7 * 1024 * 1024;
// The user's write waits for the answer.
const ANSWER_WITHIN_MS = 1_000;

/** What a runtime may pass to the app beside the request. */
export interface Runtime {
  /** Keeps work alive after the answer, where it would otherwise be cancelled. */
  waitUntil?(work: Promise<unknown>): void;
}

export function doorbellPath(clusterId: string, secret: string): string {
  return `/doorbell/${encodeURIComponent(clusterId)}/${secret}`;
}

async function withDeadline(work: Promise<void>): Promise<void> {
  const deadline = Promise.withResolvers<void>();
  const timer = setTimeout(() => deadline.reject(new Error("the store or the queue is slow")), ANSWER_WITHIN_MS);
  await Promise.race([work, deadline.promise]).finally(() => clearTimeout(timer));
}

const limitBody = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError: (c) => c.json({ error: `the body is larger than ${MAX_BODY_BYTES} bytes` }, 413),
});

/** Answers AdmissionReviews, always allowing. A call is a hint to look at the cluster, and never data. */
export function doorbell(services: Services): Hono {
  const bell = new Bell(services);
  return new Hono().post(
    "/doorbell/:cluster{[\\w.-]{1,63}}/:secret",
    // The limit opens the body as a stream, which on Node costs more than all the rest of a call.
    (c, next) => (Number(c.req.header("content-length") ?? Number.NaN) <= MAX_BODY_BYTES ? next() : limitBody(c, next)),
    async (c) => {
      const review = reviewSchema.safeParse(await c.req.json().catch(() => undefined));
      if (!review.success) return c.json({ error: "the body is not an AdmissionReview with a request" }, 400);
      const { apiVersion, request } = review.data;
      const { cluster, secret } = c.req.param();

      if (!request.dryRun && request.userInfo?.username !== SERVICE_ACCOUNT_USER) {
        const versions = [request.oldObject, request.object].filter((version) => version != null);
        const hearing = bell.hear(cluster, secret, versions);
        (c.env as Runtime | undefined)?.waitUntil?.(Promise.allSettled([hearing]));
        await withDeadline(hearing).catch((error: unknown) => {
          services.logger.warn({ cluster, error: describeError(error) }, "could not ring; the schedule will catch up");
        });
      }
      return c.json({ apiVersion, kind: "AdmissionReview", response: { uid: request.uid, allowed: true } });
    },
  );
}
