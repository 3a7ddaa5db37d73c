import type { FrontEnd, Stage } from "../front-end.ts";
import type { ResolvedGateway } from "../gateway-api/gateways.ts";

export function applyRoutePolicies(_stage: Stage, _gateways: readonly ResolvedGateway[]): FrontEnd {
  return { report: () => ({ statuses: [], diagnostics: [] }) };
}
