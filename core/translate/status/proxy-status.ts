import type { Deployed } from "../deploy.ts";
import type { ResolvedGateway } from "../gateway-api/gateways.ts";
import { Problem } from "../problem.ts";
import type { GatewayAddress } from "../proxy/plan.ts";
import { positive, type Verdict } from "./conditions.ts";

const MAX_ADDRESSES = 16;

/** The part of a Gateway's status that tells of its proxy. `verdicts` has a key for each such condition. */
export function proxyStatus(
  gateway: ResolvedGateway,
  deployed: Deployed | undefined,
  offline: boolean,
): { addresses: GatewayAddress[]; verdicts: Record<string, Verdict | undefined> } {
  return {
    addresses: deployed?.plan.addresses.slice(0, MAX_ADDRESSES) ?? [],
    verdicts: {
      Programmed: positive("Programmed", whyNotProgrammed(gateway, deployed, offline), "The proxy is running."),
    },
  };
}

function whyNotProgrammed(
  gateway: ResolvedGateway,
  deployed: Deployed | undefined,
  offline: boolean,
): Problem | undefined {
  if (!deployed) return new Problem("Invalid", "The Gateway is not accepted, so it has no proxy.");
  const { plan, proxy } = deployed;
  if (proxy.problem) return new Problem(proxy.problem.reason, proxy.problem.message);
  const missing = gateway.requestedAddresses.find((wanted) => !plan.addresses.some(({ value }) => value === wanted));
  if (missing)
    return new Problem("AddressNotUsable", `Address ${missing} is not assigned: static addresses are not supported.`);
  if (offline) return undefined;
  if (plan.addresses.length === 0) return new Problem("AddressNotAssigned", "The proxy's Service has no address yet.");
  return plan.available ? undefined : new Problem("Pending", "No proxy pod is ready yet.");
}
