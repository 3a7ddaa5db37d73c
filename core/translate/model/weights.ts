/** The parts that have a weight, each with its share of `whole`. Weights of 1 and 1 equal weights of 50 and 50. */
export function withShares<T extends { weight: number }>(parts: readonly T[], whole = 1): [part: T, share: number][] {
  const total = parts.reduce((sum, { weight }) => sum + weight, 0);
  return parts.filter(({ weight }) => weight > 0).map((part) => [part, (whole * part.weight) / total]);
}
