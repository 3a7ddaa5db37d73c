/** One measurement, beside what it is compared with in the same run. */
export interface Figure {
  name: string;
  measured: string;
  baseline: string;
  /** Absent for a figure that is only reported. */
  goal?: { text: string; holds: boolean };
}

export const ms = (value: number): string => `${value < 10 ? value.toFixed(1) : Math.round(value)} ms`;
export const kilobytes = (bytes: number): string => `${Math.round(bytes / 1000)} KB`;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** A time that may be at most `most` times its baseline. */
export function within(name: string, time: number, baseline: [string, number], most?: number): Figure {
  const [label, base] = baseline;
  return {
    name,
    measured: `${ms(time)}, ${(time / base).toFixed(2)}×`,
    baseline: `${label}: ${ms(base)}`,
    ...(most !== undefined && { goal: { text: `≤ ${most}×`, holds: time <= most * base } }),
  };
}

export function atMost(name: string, value: number, most: number, show: (value: number) => string = String): Figure {
  return { name, measured: show(value), baseline: "", goal: { text: `≤ ${show(most)}`, holds: value <= most } };
}

export function rowOf({ name, measured, baseline, goal }: Figure): string {
  const verdict = goal ? `${goal.text}: ${goal.holds ? "holds" : "MISSED"}` : "";
  return `| ${[name.padEnd(58), measured.padEnd(24), baseline.padEnd(34), verdict].join(" | ")} |`;
}
