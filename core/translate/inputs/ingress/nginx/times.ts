import type { Problem } from "../../../../common/problem.ts";
import { isNot } from "./annotations.ts";

const DAY = 86_400_000;
/** Milliseconds in each unit, in the order that nginx demands. A last number without a unit is seconds. */
const UNITS = { y: 365 * DAY, M: 30 * DAY, w: 7 * DAY, d: DAY, h: 3_600_000, m: 60_000, s: 1000, ms: 1, "": 1000 };
const TIME = new RegExp(
  `^(?=\\d)${Object.keys(UNITS)
    .map((unit) => `(?:(\\d{1,10})${unit} *)?`)
    .join("")}$`,
);
const MOST = (2 ** 31 - 1) * 1000;

/** Reads a time such as `90` or `1h 30m`. */
export function milliseconds(text: string): number | Problem {
  const counts = TIME.exec(text)?.slice(1);
  const total = counts && Object.values(UNITS).reduce((sum, unit, at) => sum + unit * Number(counts[at] ?? 0), 0);
  return total === undefined || total > MOST ? isNot(text, "a time such as 30s or 1h") : total;
}
