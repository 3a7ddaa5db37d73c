import { type KubeObject, refOf } from "../../common/kube-object.ts";
import { clip, isProblem, Problem } from "../../common/problem.ts";
import type { Diagnostic, Note } from "../model/translation.ts";

export function diagnostic(
  severity: Diagnostic["severity"],
  object: KubeObject,
  { reason, message }: Problem,
): Diagnostic {
  return { severity, object: refOf(object), reason, message: clip(message) };
}

/** For each of the results that is a problem. */
export function diagnosticsOf(
  severity: Diagnostic["severity"],
  object: KubeObject,
  results: readonly unknown[],
  prefix = "",
): Diagnostic[] {
  return results
    .filter(isProblem)
    .map(({ reason, message }) => diagnostic(severity, object, new Problem(reason, prefix + message)));
}

/** What is wrong with one Ingress. It has no conditions, so each diagnostic becomes an Event. */
export class Findings {
  readonly diagnostics: Diagnostic[] = [];
  readonly notes: Note[] = [];
  readonly #ingress: KubeObject;
  #isRefused = false;

  constructor(ingress: KubeObject) {
    this.#ingress = ingress;
  }

  /** Its paths answer an error, and it is given no first address. */
  get isRefused(): boolean {
    return this.#isRefused;
  }

  note(reason: string, message: string): void {
    this.notes.push({ object: refOf(this.#ingress), reason, message: clip(message) });
  }

  warn(reason: string, message: string): void {
    this.diagnostics.push(diagnostic("warning", this.#ingress, new Problem(reason, message)));
  }

  fail({ reason, message }: Problem, field: string): void {
    this.diagnostics.push(diagnostic("error", this.#ingress, new Problem(reason, `${field}: ${message}`)));
  }

  refuse(message: string): void {
    this.#isRefused = true;
    this.fail(new Problem("NotServed", message), "The Ingress is not served");
  }
}
