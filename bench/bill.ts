import type { Usage } from "./lambda/meter.ts";

/** US dollars, in us-east-1, on Arm, before free tiers. */
const PRICES = {
  invocation: 0.2e-6,
  gbSecond: 0.0000166667 * 0.8,
  writeUnit: 0.625e-6,
  readUnit: 0.125e-6,
  queueRequest: 0.4e-6,
  /** Through a NAT gateway, in either direction. */
  transferByte: 0.045e-9,
  logByte: 0.5 / 2 ** 30,
};
const WHOLE_CPU_MB = 1769;
/** Lambda's own START, END and REPORT lines, and the 26 bytes that CloudWatch adds to each of four lines. */
const PLATFORM_LOG_BYTES = 400;

export const MINUTES_A_MONTH = 30 * 24 * 60;
/** Five metrics, three alarms, and empty polls of the queue. They do not grow with the fleet. */
export const FIXED_A_MONTH = 5 * 0.3 + 3 * 0.1 + 0.26;

export interface Run extends Usage {
  wallMs: number;
  cpuMs: number;
  logBytes: number;
}

/** Below a whole CPU, Lambda stretches the time spent computing and not the time spent waiting. */
function billedMs({ wallMs, cpuMs }: Run, memoryMb: number): number {
  return Math.max(0, wallMs - cpuMs) + cpuMs * Math.max(1, WHOLE_CPU_MB / memoryMb);
}

export const transferCostOf = ({ bytesSent, bytesRead }: Usage): number =>
  (bytesSent + bytesRead) * PRICES.transferByte;

export function costOf(run: Run, memoryMb: number): number {
  return (
    PRICES.invocation +
    (billedMs(run, memoryMb) / 1000) * (memoryMb / 1024) * PRICES.gbSecond +
    run.writeUnits * PRICES.writeUnit +
    run.readUnits * PRICES.readUnit +
    run.queueRequests * PRICES.queueRequest +
    (run.logBytes + PLATFORM_LOG_BYTES) * PRICES.logByte
  );
}
