const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

export function milliseconds(duration: string | undefined): number {
  if (duration === undefined) return 0;
  let total = 0;
  for (const [, count, unit = ""] of duration.matchAll(/(\d+)(ms|h|m|s)/g)) {
    total += Number(count) * (UNIT_MS[unit] ?? 0);
  }
  return total;
}
