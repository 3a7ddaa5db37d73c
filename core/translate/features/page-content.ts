import { Buffer } from "node:buffer";
import * as z from "zod";
import { digest } from "../../common/digest.ts";
import { inField, isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Page } from "../model/http.ts";
import { MAX_PAGE_BYTES } from "../routing/pages.ts";
import { dataOf, keyRef, type Scope, textAt } from "../snapshot/scope.ts";

export const MEDIA_TYPE = /^[\w!#$&^.+-]+\/[\w!#$&^.+-]+(?: *;[ -~]*)?$/;

/** The fields that give the text of a page. */
export const pageContent = z
  .strictObject({
    body: z.string().max(MAX_PAGE_BYTES).describe("The text, of up to 256 KiB."),
    bodyFrom: z
      .strictObject({ configMap: keyRef.describe("`key` can be left out if it has only one.") })
      .describe("Reads the text from the policy's namespace, in place of `body`."),
    contentType: z.string().max(256).describe("The default is HTML, JSON or plain text, by what the text looks like."),
  })
  .partial();

type PageContent = z.output<typeof pageContent>;

/** Nothing if `field` gives no text. */
export function readPage(spec: PageContent, field: string, scope: Scope): Page | Problem | undefined {
  const { body: inline, bodyFrom } = spec;
  if (inline !== undefined && bodyFrom) return unsupported(`${field}: It can have only one of body and bodyFrom.`);
  const body = bodyFrom ? inField(`${field}.bodyFrom`, textIn(bodyFrom.configMap, scope)) : inline;
  if (isProblem(body)) return body;
  if (body === undefined) {
    return spec.contentType === undefined ? undefined : unsupported(`${field}.contentType: It needs a body.`);
  }
  const source = `${field}.${bodyFrom ? "bodyFrom" : "body"}`;
  if (!body.isWellFormed() || body.includes("\0")) return unsupported(`${source}: It must be text.`);
  const bytes = Buffer.byteLength(body);
  if (bytes > MAX_PAGE_BYTES)
    return unsupported(`${source}: It has ${bytes} bytes, and the limit is ${MAX_PAGE_BYTES}.`);
  const { contentType = typeOf(body) } = spec;
  if (!MEDIA_TYPE.test(contentType)) {
    return unsupported(`${field}.contentType: ${JSON.stringify(contentType)} is not a type such as text/html.`);
  }
  return pageOf(body, contentType);
}

export function pageOf(body: string, contentType: string): Page {
  return { id: digest(`${contentType}\n${body}`, 32), contentType, body, bytes: Buffer.byteLength(body) };
}

function textIn({ name, key }: z.output<typeof keyRef>, scope: Scope): string | Problem {
  if (key !== undefined) return textAt("ConfigMap", { name, key }, scope);
  const data = dataOf("ConfigMap", name, scope);
  if (isProblem(data)) return data;
  const [only] = data.keys();
  if (only !== undefined && data.size === 1) return textAt("ConfigMap", { name, key: only }, scope);
  return unsupported(`ConfigMap ${name} has ${data.size} keys, so one must be named.`);
}

function typeOf(body: string): string {
  if (/^\s*<(?:!doctype html|!--|html|head|body|title|h1|div|p)(?![a-z])/i.test(body))
    return "text/html; charset=utf-8";
  return /^\s*[[{]/.test(body) && isJson(body) ? "application/json" : "text/plain; charset=utf-8";
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
