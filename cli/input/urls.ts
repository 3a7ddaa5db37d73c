import * as z from "zod";

export const httpUrlSchema = z.url({ protocol: /^https?$/, error: "It must be an http or https URL." });
export const httpsUrlSchema = z.url({ protocol: /^https$/, error: "It must be an https URL." });

/** Whether it has no user, query or fragment, so that it can be shown and a path can be added to it. */
export const isBaseUrl = ({ username, password, search, hash }: URL): boolean =>
  !(username || password || search || hash);

export const withoutSlash = (url: string): string => url.replace(/\/+$/, "");
