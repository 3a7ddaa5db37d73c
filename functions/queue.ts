import * as z from "zod";
import { TRIGGERS } from "../core/reconcile/reconcile.ts";

export const jobSchema = z.object({ cluster: z.string(), trigger: z.enum(TRIGGERS) });
export type Job = z.infer<typeof jobSchema>;

export interface Message {
  job: Job;
  delayMs?: number;
}

/** It may duplicate and reorder messages. */
export interface Queue {
  send(messages: Message[]): Promise<void>;
}
