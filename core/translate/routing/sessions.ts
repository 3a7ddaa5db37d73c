import { hostAndPort } from "../../common/hostnames.ts";
import { quoteRegex } from "../../common/regex.ts";
import type { Session, Share, ValueMatch } from "../model/http.ts";
import type { Endpoint } from "../model/upstreams.ts";

/** Keeps each pattern far below the size that RE2 refuses. */
const PODS_PER_PATTERN = 500;

export function sessionsWith({ action }: Share): ValueMatch[] {
  if (action.kind !== "forward" || !action.session) return [];
  const pods = action.backends.flatMap((backend) => (backend.kind === "upstream" ? backend.upstream.pods : []));
  return sessionMatches(action.session, pods);
}

/** A request whose session is with one of the pods meets one of these. Envoy picks the backend before it reads the session. */
function sessionMatches(session: Session, pods: readonly Endpoint[]): ValueMatch[] {
  const groups = Map.groupBy(pods, (_, index) => Math.floor(index / PODS_PER_PATTERN));
  return [...groups.values()].map((group) => {
    const values = group.map((pod) => quoteRegex(sessionValue(session, pod))).join("|");
    return session.kind === "header"
      ? { name: session.name, kind: "regex", value: values }
      : { name: "cookie", kind: "regex", value: `(?:\\C*; *)?${quoteRegex(session.name)}="?(?:${values})\\C*` };
  });
}

/** As Envoy writes it. For a cookie that expires, only the start is known. */
function sessionValue(session: Session, pod: Endpoint): string {
  const target = hostAndPort(pod);
  if (session.kind === "header") return Buffer.from(target).toString("base64");
  // A protocol buffer: field 1 is the address, and field 2 the expiry.
  const bytes = Buffer.from(
    `\x0a${String.fromCharCode(target.length)}${target}${session.lifetimeSeconds ? "\x10" : ""}`,
  );
  const encoded = bytes.toString("base64");
  return session.lifetimeSeconds ? encoded.slice(0, Math.floor((bytes.length * 8) / 6)) : encoded;
}
