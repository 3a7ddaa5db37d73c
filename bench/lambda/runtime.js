// Calls a bundle's handler with each event that its parent sends, and reports what that took. It is JavaScript because
// loading Node's TypeScript support would add to the time and memory that it measures.
import { subscribe } from "node:diagnostics_channel";

const TIMEOUT_MS = 300_000;
const { handler } = await import(process.argv[2] ?? "");
const profiler = process.env.MEASURE_HEAP ? new (await import("node:v8")).GCProfiler() : undefined;

/** @type {string[]} */
let methods = [];
subscribe("undici:request:create", (message) => {
  methods.push(/** @type {{ request: { method: string } }} */ (message).request.method);
});

process.on("message", async (event) => {
  methods = [];
  profiler?.start();
  const startedAt = performance.now();
  const cpuBefore = process.cpuUsage();
  const result = await handler(event, { getRemainingTimeInMillis: () => TIMEOUT_MS });
  const { user, system } = process.cpuUsage(cpuBefore);
  // The heap is fullest just before a collection.
  const heaps = (profiler?.stop().statistics ?? []).map(({ beforeGC }) => beforeGC.heapStatistics);
  process.send?.({
    result,
    wallMs: performance.now() - startedAt,
    cpuMs: (user + system) / 1000,
    peakBytes: process.resourceUsage().maxRSS * 1024,
    peakHeapBytes: Math.max(0, ...heaps.map((heap) => heap.usedHeapSize + heap.externalMemory)),
    clusterReads: methods.filter((method) => method === "GET").length,
    clusterWrites: methods.filter((method) => method !== "GET").length,
  });
});
