// What ingress-nginx did not do with an Ingress, and Wakegate will.

import { isFields, type KubeObject } from "../common/kube-object.ts";
import { NGINX_PREFIX } from "../translate/index.ts";
import type { Draft } from "./carry/draft.ts";
import { isBefore } from "./read/controllers.ts";
import { parseBoolean } from "./read/flags.ts";
import type { IngressProblem } from "./report.ts";

export const EXPOSED = "NewlyExposed";

export function exposure(message: string, advice: string): IngressProblem {
  return { severity: "error", reason: EXPOSED, message, advice };
}

export function changesOf(ingress: KubeObject, draft: Draft): IngressProblem[] {
  if (!draft.controller.workload) return [];
  const annotations = new Map(
    Object.entries(ingress.metadata.annotations ?? {}).flatMap(([key, value]) =>
      key.startsWith(NGINX_PREFIX) ? [[key.slice(NGINX_PREFIX.length), value]] : [],
    ),
  );
  const ignored = (why: string): IngressProblem =>
    exposure(
      `ingress-nginx ignores this Ingress, ${why}. Wakegate would serve it.`,
      "Delete it, unless it should be served.",
    );
  const words = draft.list("annotation-value-word-blocklist");
  const hasWord = [...annotations.values()].some((value) => words.some((word) => value.includes(word)));
  const isCatchAll = isFields(ingress.spec) && ingress.spec.defaultBackend !== undefined;
  return [
    ...(hasWord ? [ignored("as an annotation holds a word of annotation-value-word-blocklist")] : []),
    ...(isCatchAll && draft.isOn("--disable-catch-all")
      ? [ignored("as --disable-catch-all forbids its defaultBackend")]
      : []),
    ...snippetChanges(annotations, draft),
    ...(parseBoolean(annotations.get("ssl-passthrough")) ? passthroughChanges(draft) : []),
  ];
}

function snippetChanges(annotations: ReadonlyMap<string, string>, draft: Draft): IngressProblem[] {
  const names = [...annotations].flatMap(([name, value]) => (name.endsWith("-snippet") && value.trim() ? name : []));
  const level = draft.text("annotations-risk-level") ?? (isBefore(draft.controller, 12) ? "Critical" : "High");
  const isTooRisky = level.toLowerCase() !== "critical";
  if (names.length === 0 || (!isTooRisky && draft.isOn("allow-snippet-annotations", isBefore(draft.controller, 9))))
    return [];
  const effect = isTooRisky
    ? "annotations-risk-level is below Critical, so ingress-nginx ignores the whole Ingress"
    : "allow-snippet-annotations is off, so ingress-nginx serves the Ingress without it";
  const message = `${names.sort().join(", ")} is not in force: ${effect}. Wakegate honours a snippet, or closes the Ingress if it cannot.`;
  const advice = `${isTooRisky ? "Delete the Ingress" : "Remove the annotation"} to keep things as they are.`;
  return [{ severity: "warning", reason: "SnippetWasOff", message, advice }];
}

/** Without its flag, ingress-nginx ends TLS for such an Ingress, and so applies its guards. */
function passthroughChanges(draft: Draft): IngressProblem[] {
  if (draft.isOn("--enable-ssl-passthrough")) return [];
  const { globalAuth, annotationDefaults = {}, blockedUserAgents, blockedReferers } = draft.profile.ingress ?? {};
  const hasLists = Object.keys(annotationDefaults).some((name) => name.endsWith("-source-range"));
  const message =
    "ssl-passthrough is not in force, as the controller lacks --enable-ssl-passthrough. Wakegate honours it";
  const advice = "Remove the annotation to keep things as they are.";
  return globalAuth || hasLists || blockedUserAgents || blockedReferers
    ? [exposure(`${message}, and the controller's guards then no longer apply.`, advice)]
    : [{ severity: "warning", reason: "PassthroughWasOff", message: `${message}.`, advice }];
}
