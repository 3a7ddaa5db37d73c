import type { KubeObject } from "../../../../common/kube-object.ts";
import type { Balancing } from "../../../features/balancing.ts";
import type { Key } from "../../../features/keyed-balancing.ts";
import { parseTemplate } from "../../../values/templates.ts";
import { type Annotations, flag, oneOf, wholeNumber } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";
import { ruleVariables } from "./rule-variables.ts";

export const BALANCING_ROWS: readonly AnnotationRow[] = [
  {
    names: ["upstream-hash-by"],
    support: "honoured",
    effect: "Requests for which this text and its variables give the same key go to the same pod. `affinity` wins.",
    differs: "The hash is another, so a key may move to another pod, once.",
  },
  {
    names: ["upstream-hash-by-subset", "upstream-hash-by-subset-size"],
    support: "honoured",
    effect: "A key chooses a group of pods, 3 by default, and each request goes to any of them.",
    goesWith: ["upstream-hash-by"],
  },
  {
    names: ["load-balance"],
    support: "honoured",
    effect: "`round_robin` takes the pods in turn, and `ewma` spares the slow ones.",
    differs: "`ewma` chooses the pod with the fewest requests in progress, and measures no times.",
  },
  {
    names: ["service-upstream"],
    support: "honoured",
    effect: "Requests go to the Service's cluster IP, even where a cookie, a hash or the class would choose a pod.",
    differs: "Without it, they go there too, unless something [needs the pods](../backends.md#how-they-are-reached).",
  },
];

/** How one Ingress's Services are reached. A canary has its own. */
export interface Reaching {
  balancing: Balancing | undefined;
  byService: boolean;
}

const ALGORITHMS = { round_robin: "RoundRobin", ewma: "LeastRequest" } as const;
/** `load-balance` takes these, but other annotations turn them on. */
const CHOSEN_ELSEWHERE = /^(?:chash|chashsubset|sticky_balanced|sticky_persistent)$/;

export function readReaching(annotations: Annotations, ingress: KubeObject): Reaching {
  const byService = annotations.optional("service-upstream", flag) ?? false;
  const key = readKey(annotations, ingress);
  const isDecided = key !== undefined || annotations.values.get("affinity") === "cookie";
  const name =
    isDecided && CHOSEN_ELSEWHERE.test(annotations.text("load-balance") ?? "")
      ? undefined
      : annotations.optional("load-balance", oneOf("round_robin", "ewma"));
  return { byService, balancing: key ? { key } : name && { spread: { algorithm: ALGORITHMS[name] } } };
}

function readKey(annotations: Annotations, ingress: KubeObject): Key | undefined {
  const ofRule = ruleVariables(ingress);
  const template = annotations.optional("upstream-hash-by", (text) =>
    // Only what tells requests apart matters to a hash.
    parseTemplate(text.toWellFormed(), {
      known: (name) => (name === "binary_remote_addr" ? [{ variable: "remote_addr" }] : ofRule(name)),
    }),
  );
  if (!template || !annotations.values.get("upstream-hash-by")) return undefined;
  const size = annotations.optional("upstream-hash-by-subset-size", wholeNumber(0, 1_000_000)) || 3;
  return { template, subsetSize: annotations.optional("upstream-hash-by-subset", flag) ? size : undefined };
}
