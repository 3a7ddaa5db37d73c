import { REDACTED } from "../../common/redaction.ts";
import { proxyProfileSpecSchema } from "../../translate/index.ts";
import { rowOf } from "./catalogue.ts";
import { withoutCredentials } from "./credentials.ts";
import type { Draft } from "./draft.ts";

const AUTH_TEXTS = {
  url: "url",
  method: "method",
  signin: "signIn",
  "signin-redirect-param": "signInRedirectParam",
  "request-redirect": "requestRedirect",
  snippet: "snippet",
  "cache-key": "cacheKey",
  "cache-duration": "cacheDuration",
};

/** The guards that the controller puts on every Ingress. */
export function carryAccess(draft: Draft): void {
  carrySignIn(draft);
  for (const name of ["whitelist-source-range", "denylist-source-range"]) {
    const ranges = rangesIn(draft, name).join(",") || undefined;
    draft.carry(name, { ingress: { annotationDefaults: { [name]: ranges } } }, "guard lost");
  }
  const deny = rangesIn(draft, "block-cidrs");
  draft.carry("block-cidrs", { policy: { enforced: { addresses: { deny } } } }, "guard lost");
  carryBlocked(draft, "block-user-agents", "blockedUserAgents");
  carryBlocked(draft, "block-referers", "blockedReferers");
}

function rangesIn(draft: Draft, name: string): string[] {
  return draft.list(name).flatMap((range) => (range === "all" ? ["0.0.0.0/0", "::/0"] : range));
}

function carrySignIn(draft: Draft): void {
  const noAuthLocations = draft.list("no-auth-locations").filter((path) => path.startsWith("/"));
  draft.carry("no-auth-locations", { ingress: { noAuthLocations } });
  if (!draft.text("global-auth-url")) {
    draft.tellIdle(rowOf("global-auth-url").names, "`global-auth-url`");
    return;
  }
  for (const [suffix, field] of Object.entries(AUTH_TEXTS)) {
    const name = `global-auth-${suffix}`;
    const text = draft.text(name);
    const shown = text && withoutCredentials(text);
    if (shown !== text) {
      draft.tell(name, "guard lost", `It may hold a credential. Put that in place of ${REDACTED} in the profile.`);
    }
    draft.carry(name, { ingress: { globalAuth: { [field]: shown } } }, "guard lost");
  }
  const responseHeaders = draft.list("global-auth-response-headers");
  draft.carry("global-auth-response-headers", { ingress: { globalAuth: { responseHeaders } } }, "guard lost");
  const alwaysSetCookie = draft.isOn("global-auth-always-set-cookie") || undefined;
  draft.carry("global-auth-always-set-cookie", { ingress: { globalAuth: { alwaysSetCookie } } });
}

/** An entry that RE2 cannot use costs only itself. */
function carryBlocked(draft: Draft, name: string, field: "blockedUserAgents" | "blockedReferers"): void {
  const usable = draft
    .list(name)
    .map(mapEntry)
    .filter((entry, at) => {
      const { success } = proxyProfileSpecSchema.safeParse({ ingress: { [field]: [entry] } });
      if (!success) draft.tell(name, "guard lost", `Entry ${at + 1} is left out, since RE2 cannot use it.`);
      return success;
    });
  draft.carry(name, { ingress: { [field]: usable } }, "guard lost");
}

/** The entry is pasted into nginx's configuration, which takes quotes and escapes off. */
function mapEntry(written: string): string {
  return written.replace(/^(["'])(.*)\1$/s, "$2").replace(/\\(["'\\])/g, "$1");
}
