import type { FrontEnd, Stage } from "../front-end.ts";

export function resolveIngresses(_stage: Stage): FrontEnd {
  return { report: () => ({ statuses: [], diagnostics: [] }) };
}
