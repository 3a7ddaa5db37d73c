import { checkClassHeader } from "../../translate/index.ts";
import { isCredential } from "./credentials.ts";
import type { Draft } from "./draft.ts";

const A_YEAR = 31_536_000;

export async function carryHeaders(draft: Draft): Promise<void> {
  if (draft.isOn("hsts", true)) {
    const hsts = {
      maxAgeSeconds: draft.number("hsts-max-age") ?? A_YEAR,
      includeSubdomains: draft.isOn("hsts-include-subdomains", true),
      preload: draft.isOn("hsts-preload") || undefined,
    };
    draft.carry("hsts", { ingress: { hsts } });
  }
  draft.carry("enable-cors", { ingress: { corsCredentialsForAnyOrigin: false } }, "guard lost");
  if (draft.isOn("proxy-add-original-uri-header")) {
    draft.carry("proxy-add-original-uri-header", {
      ingress: { headers: { request: { "X-Original-URI": "$request_uri" } } },
    });
  }
  const showsServer = draft.isOn("server-tokens") && draft.isOn("allow-backend-server-header");
  const hide = [...new Set([...(showsServer ? [] : ["Server"]), ...draft.list("hide-headers")])].filter((name) => {
    const problem = checkClassHeader("response", name, "");
    if (problem) draft.tell("hide-headers", "lost", problem.message);
    return !problem;
  });
  draft.carry("hide-headers", { ingress: { headers: { hide } } });
  for (const [name, value] of Object.entries(await draft.dataOf("add-headers"))) {
    const problem = checkClassHeader("response", name, value.trim());
    if (problem) draft.tell("add-headers", "lost", `${name}: ${problem.message}`);
    else draft.carry("add-headers", { ingress: { headers: { response: { [name]: value.trim() } } } });
  }
  for (const [name, value] of Object.entries(await draft.dataOf("proxy-set-headers"))) {
    carryRequestHeader(draft, name, value.trim());
  }
}

/** A backend believes such a header, so one that cannot be set is at least kept from the client. */
function carryRequestHeader(draft: Draft, name: string, value: string): void {
  const setting = "proxy-set-headers";
  const unusable = checkClassHeader("request", name, "");
  if (unusable) {
    draft.tell(setting, "lost", `${name}: ${unusable.message}`);
    return;
  }
  const why = isCredential(name, value)
    ? "It may be a credential, so write its value into the profile yourself."
    : checkClassHeader("request", name, value)?.message;
  if (why) draft.tell(setting, "lost", `${name} is removed and not set. ${why}`);
  draft.carry(setting, { ingress: { headers: { request: { [name]: why ? "" : value } } } }, "guard lost");
}
