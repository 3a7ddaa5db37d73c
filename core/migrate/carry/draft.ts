import { sortedBy } from "../../common/collections.ts";
import { type Fields, fieldsOf, isFields, type KubeObject } from "../../common/kube-object.ts";
import { isProblem, parseOr } from "../../common/problem.ts";
import { type Profile, proxyProfileSpecSchema } from "../../translate/index.ts";
import type { Controller } from "../read/controllers.ts";
import { parseBoolean } from "../read/flags.ts";
import { type Inventory, refNamed } from "../read/inventory.ts";
import { rowOf } from "./catalogue.ts";
import type { Outcome, SettingReport } from "./outcomes.ts";

export type Loss = "lost" | "guard lost";

const WORST_FIRST: readonly Outcome[] = ["guard lost", "accepted", "lost", "carried", "needs nothing"];

/** One controller's settings, the profile that they are becoming, and what is to be said of each. */
export class Draft {
  readonly controller: Controller;
  readonly inventory: Inventory;
  /** Those that the controller takes. */
  readonly ingresses: readonly KubeObject[];
  /** Manifests beside the profile and its classes. */
  readonly objects: KubeObject[] = [];
  profile: Profile = {};
  readonly #values = new Map<string, string>();
  readonly #told = new Map<string, SettingReport>();

  constructor(controller: Controller, inventory: Inventory, ingresses: readonly KubeObject[]) {
    this.controller = controller;
    this.inventory = inventory;
    this.ingresses = ingresses;
    for (const [name, value] of controller.workload ? controller.flags : []) this.#values.set(`--${name}`, value);
  }

  /** A key of the ConfigMap, or a `--flag`. Nothing if it is empty. */
  text(name: string): string | undefined {
    return this.#values.get(name)?.trim() || undefined;
  }

  list(name: string, separator: string | RegExp = ","): string[] {
    return (this.text(name) ?? "").split(separator).flatMap((item) => item.trim() || []);
  }

  isOn(name: string, usual = false): boolean {
    return this.#parsed(name, parseBoolean) ?? usual;
  }

  number(name: string): number | undefined {
    return this.#parsed(name, (text) => (/^\d{1,15}$/.test(text) ? Number(text) : undefined));
  }

  #parsed<T>(name: string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.#values.get(name);
    const value = text === undefined ? undefined : parse(text);
    if (text !== undefined && value === undefined) {
      this.tell(name, "needs nothing", "ingress-nginx cannot read this value, and uses its default.");
    }
    return value;
  }

  /** The data of the ConfigMap that a setting names. Without it, nobody can tell what would be lost. */
  async dataOf(name: string, { isNeeded = false } = {}): Promise<Record<string, string>> {
    const text = this.text(name);
    if (!text) return {};
    const ref = refNamed(text);
    const { objects: [found] = [], unreadable: [refusal] = [] } = ref
      ? await this.inventory.read([{ kind: "ConfigMap", ...ref }])
      : { unreadable: [{ message: "its name is not known as namespace/name" }] };
    if (found) return Object.fromEntries(Object.entries(fieldsOf(found.data)).map(([key, value]) => [key, `${value}`]));
    if (refusal) this.tell(name, "guard lost", `ConfigMap ${text} could not be read: ${refusal.message}.`);
    else this.tell(name, isNeeded ? "guard lost" : "needs nothing", `ConfigMap ${text} does not exist.`);
    return {};
  }

  async readConfigMap(): Promise<void> {
    const data = await this.dataOf("--configmap", { isNeeded: true });
    for (const [key, value] of Object.entries(data)) if (!key.startsWith("--")) this.#values.set(key, value);
  }

  /** Adds to the profile, unless that would make it invalid. Then the setting of this name is lost. */
  carry(name: string, fields: Fields, loss: Loss = "lost"): boolean {
    if (Object.keys(merged({}, fields)).length === 0) return true;
    const sum = parseOr(proxyProfileSpecSchema, merged(this.profile, fields), "Invalid");
    if (isProblem(sum)) this.tell(name, loss, `A profile cannot hold it. ${sum.message}`);
    else this.profile = sum;
    return !isProblem(sum);
  }

  /** In place of what the catalogue says. Of several outcomes the worst counts, and their messages add up. */
  tell(name: string, outcome: Outcome, message: string): void {
    const earlier = this.#told.get(name);
    const worst = WORST_FIRST.find((each) => each === outcome || each === earlier?.outcome) ?? outcome;
    const sum = earlier?.message.includes(message) ? earlier.message : `${earlier?.message ?? ""} ${message}`.trim();
    this.#told.set(name, { name, outcome: worst, message: sum });
  }

  /** For those of these settings that are given, and do nothing without another. */
  tellIdle(names: readonly string[], lacking: string): void {
    for (const name of names) if (this.text(name)) this.tell(name, "needs nothing", `It counts only with ${lacking}.`);
  }

  /** Every setting, the worst first. */
  reports(accepted: readonly string[]): SettingReport[] {
    const usual = [...this.#values].flatMap(([name, value]) => (this.#told.has(name) ? [] : usualReport(name, value)));
    const all = [...this.#told.values(), ...usual].map(
      (report): SettingReport =>
        report.outcome === "guard lost" && accepted.includes(report.name) ? { ...report, outcome: "accepted" } : report,
    );
    return sortedBy(all, ({ name, outcome }) => `${WORST_FIRST.indexOf(outcome)} ${name}`);
  }
}

function usualReport(name: string, value: string): SettingReport {
  const { outcome, text, idle } = rowOf(name);
  const isIdle = outcome.endsWith("lost") && (value.trim() === "" || idle?.test(value.trim()));
  return isIdle
    ? { name, outcome: "needs nothing", message: "With this value it asks for nothing." }
    : { name, outcome, message: text };
}

/** What is undefined, or holds nothing else, is left out. */
function merged(base: unknown, more: Fields): Fields {
  const sum = new Map(Object.entries(fieldsOf(base)));
  for (const [key, value] of Object.entries(more)) {
    const next = isFields(value) ? merged(sum.get(key), value) : value;
    const isEmpty = next === undefined || (typeof next === "object" && Object.keys(next ?? {}).length === 0);
    if (!isEmpty) sum.set(key, next);
  }
  return Object.fromEntries(sum);
}
