import { Buffer } from "node:buffer";
import { uniqueBy } from "../../common/collections.ts";
import { HEADER_NAME } from "../../common/header-names.ts";
import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import type { Header, HeaderChanges, MessageChanges } from "../model/messages.ts";

const CONTROL_OTHER_THAN_TAB = /[^\t -~\u0080-\uffff]/;
const AUTHORITY = /^(?:[\w\-.~]+|\[[\da-f:.]+\])(?::\d{1,5})?$/i;
/** Half of the proxy's limit, since escaping can double a value. */
const MAX_VALUE_BYTES = 8192;
const MAX_CHANGES = 64;

export function checkHeaderName(name: string): Problem | undefined {
  return HEADER_NAME.test(name) ? undefined : unsupported(`${JSON.stringify(name)} is not a valid header name.`);
}

/** Setting Host becomes a rewrite of the host. */
export function requestChanges(changes: HeaderChanges): MessageChanges | Problem {
  const host = changes.set.find(({ name }) => isHost(name))?.value;
  if (host !== undefined && !AUTHORITY.test(host)) return unsupported("The value set for Host is not a host name.");
  const request = checked(
    { ...changes, set: changes.set.filter(({ name }) => !isHost(name)) },
    "A request has exactly one Host header, so it can be set but not added or removed.",
  );
  if (isProblem(request)) return request;
  return host === undefined ? { request } : { request, host };
}

export function responseChanges(changes: HeaderChanges): MessageChanges | Problem {
  const response = checked(changes, "The Host header cannot be changed in a response.");
  return isProblem(response) ? response : { response };
}

function checked({ set, add, remove }: HeaderChanges, whyNotHost: string): HeaderChanges | Problem {
  const headers = [...set, ...add];
  const names = [...headers.map(({ name }) => name), ...remove];
  if (names.length > MAX_CHANGES) return unsupported(`A filter can change at most ${MAX_CHANGES} headers.`);
  if (names.some(isHost)) return unsupported(whyNotHost);
  const problem = names.map(checkHeaderName).find(isProblem) ?? headers.map(checkValue).find(isProblem);
  return problem ?? { set: firstOfEachName(set), add: firstOfEachName(add), remove };
}

// The value stays out of the message, because it may be a credential.
export function checkValue({ name, value }: Header): Problem | undefined {
  if (CONTROL_OTHER_THAN_TAB.test(value) || !value.isWellFormed()) {
    return unsupported(`The value of header ${name} holds a line break or another character that HTTP forbids.`);
  }
  if (Buffer.byteLength(value) <= MAX_VALUE_BYTES) return undefined;
  return unsupported(`The value of header ${name} is longer than ${MAX_VALUE_BYTES} bytes.`);
}

export function firstOfEachName<T extends { name: string }>(headers: readonly T[]): T[] {
  return uniqueBy(headers, ({ name }) => name.toLowerCase());
}

export function isHost(name: string): boolean {
  return name.toLowerCase() === "host";
}
