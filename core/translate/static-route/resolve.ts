import type { FrontEnd, Stage } from "../front-end.ts";

export function resolveStaticRoutes(_stage: Stage): FrontEnd {
  return { report: () => ({ statuses: [], diagnostics: [] }) };
}
