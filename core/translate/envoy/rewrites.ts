import { quoteRegex } from "../../common/regex.ts";
import type { CaptureRewrite, PathChange, PathMatch } from "../model/http.ts";
import type { Header, HeaderChanges, MessageChanges } from "../model/messages.ts";
import { capturePattern } from "../routing/patterns.ts";
import { literally, setHeader } from "../xds/headers.ts";
import type { Json } from "../xds/messages.ts";
import { RETRY_ON } from "./retries.ts";

/** The fields that routes and weighted clusters share. */
export function renderHeaderChanges({ request, response }: MessageChanges): Json {
  return { ...(request && renderSide("request", request)), ...(response && renderSide("response", response)) };
}

function renderSide(side: "request" | "response", { set, add, remove: names }: HeaderChanges): Json {
  // A client's copy is gone already. The proxy's own keeps a POST from being sent twice.
  const remove = names.filter((name) => name.toLowerCase() !== RETRY_ON);
  const options = [
    ...set.map((header) => headerOption(header, "OVERWRITE_IF_EXISTS_OR_ADD")),
    ...add.map((header) => headerOption(header, "APPEND_IF_EXISTS_OR_ADD")),
  ];
  return {
    ...(options.length > 0 && { [`${side}_headers_to_add`]: options }),
    ...(remove.length > 0 && { [`${side}_headers_to_remove`]: remove }),
  };
}

export function headerOption({ name, value }: Header, action: string): Json {
  // Envoy reads the value as a format string.
  return { ...setHeader(name, literally(value), action), ...(value === "" && { keep_empty_value: true }) };
}

/** The fields that forwarding and redirecting share. */
export function renderPathChange(change: PathChange | CaptureRewrite, matched: PathMatch): Json {
  if (change.replace === "captures") return regexRewrite(capturePattern(change), ...change.parts);
  const { replace, value } = change;
  if (replace === "path") return regexRewrite("^\\C*", value);
  if (matched.value === "/") return { prefix_rewrite: `${value}/` };
  // Removing the prefix must leave exactly one slash, whether or not the path goes on.
  return value === "" ? regexRewrite(`^${quoteRegex(matched.value)}/?`, "/") : { prefix_rewrite: value };
}

export function regexRewrite(regex: string, ...parts: CaptureRewrite["parts"]): Json {
  const pieces = parts.map((part) => (typeof part === "number" ? `\\${part}` : part.replaceAll("\\", "\\\\")));
  return { regex_rewrite: { pattern: { regex }, substitution: pieces.join("") } };
}
