/** `guard lost` fails the command. The user can turn it into `accepted`. */
export type Outcome = "carried" | "needs nothing" | "lost" | "guard lost" | "accepted";

/** A key of a ConfigMap, a `--flag`, or a part of the controller's objects. Its value is left out, as it may be secret. */
export interface SettingReport {
  readonly name: string;
  readonly outcome: Outcome;
  readonly message: string;
}

export interface ControllerReport {
  /** The key of its Deployment or DaemonSet. Absent if that was not found. */
  readonly workload?: string | undefined;
  readonly classes: readonly string[];
  readonly settings: readonly SettingReport[];
}
