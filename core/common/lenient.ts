import * as z from "zod";

/** A list that counts as empty if it is absent or malformed, so that the rest of a spec can still be read. */
export const listOrEmpty = <T>(item: z.ZodType<T>): z.ZodType<T[]> => z.array(item).catch([]);
