import * as z from "zod";
import { clusterNameSchema, errorSchema, TICKET_HEADER, waitingSchema } from "./schemas.ts";

type Json<T> = { description: string; required: true; content: { "application/json": { schema: T } } };

export function json<T extends z.ZodType>(schema: T, description: string): Json<T> {
  return { description, required: true, content: { "application/json": { schema } } };
}

export function reply<T extends z.ZodType>(schema: T, description: string): Omit<Json<T>, "required"> {
  return { description, content: json(schema, description).content };
}

export const refusal = { default: reply(errorSchema, "Why the request was refused.") };
export const params = z.object({ name: clusterNameSchema });
/** For a route that asks a cluster a question. */
export const waiting = {
  202: reply(waitingSchema, `Only with a ${TICKET_HEADER} header: the agent has yet to answer. Repeat the request.`),
};
