import type { KubeObject } from "../common/kube-object.ts";
import type { ControllerReport } from "./carry/outcomes.ts";

export interface IngressProblem {
  /** `unchecked` is about a Secret, a ConfigMap or a Service that this command could not see. */
  readonly severity: "error" | "warning" | "unchecked" | "note";
  readonly reason: string;
  readonly message: string;
  readonly advice?: string | undefined;
}

export type Verdict = "ready" | "unchecked" | "differs" | "refused" | "exposed" | "skipped";

export interface IngressReport {
  readonly namespace: string;
  readonly name: string;
  readonly class?: string | undefined;
  readonly verdict: Verdict;
  readonly problems: readonly IngressProblem[];
}

export interface Migration {
  /** No guard is lost, and no Ingress is refused or exposed. */
  readonly isSafe: boolean;
  readonly controllers: readonly ControllerReport[];
  readonly ingresses: readonly IngressReport[];
  /** About the cluster, and about the manifests. */
  readonly warnings: readonly string[];
  readonly manifests: readonly KubeObject[];
}
