import * as z from "zod";

/** Text that is compared with a part of a token. */
export const tokenText = z
  .string()
  .min(1)
  .max(512)
  .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), "Must hold no control character");

export const claimName = tokenText
  .refine((name) => !claimPath(name).includes(""), "Must have a name before and after each dot")
  .describe("A dot leads into a nested claim, and `\\.` is a plain dot. A name that is a URL is taken whole.");

/** The keys that lead to a claim. Some providers name claims by URLs, whose dots lead nowhere. */
export function claimPath(name: string): string[] {
  if (name.includes("://") && !name.includes("\\.")) return [name];
  return name.split(/(?<!\\)\./).map((key) => key.replaceAll("\\.", "."));
}
