import { sortedBy } from "../../common/collections.ts";
import { counted } from "../../common/phrases.ts";
import { clip } from "../../common/problem.ts";
import { NO_READY_POD } from "../../translate/index.ts";
import type { Inspected } from "../subject/open.ts";
import { checksOf } from "./checks.ts";
import { type Trouble, troublesIn } from "./route-states.ts";
import type { Check } from "./schema.ts";

// These are warnings, because one team's mistake is no fault of the installation.
const { ok, warning } = checksOf("proxies");

const FIXES: Record<Trouble["state"], string> = {
  closed:
    "Its requests are refused until that is corrected. `wakegate explain URL` shows the policies above a request.",
  "not served": "Correct that, or delete what is no longer wanted.",
  "not fully served": "Correct that. `wakegate explain URL` shows what a request gets now.",
};

/** One for each cause, since a cause can take down a thousand routes. */
function routeWarnings(inspected: Inspected): Check[] {
  const troubles = sortedBy(troublesIn(inspected), ({ key }) => key);
  return [...Map.groupBy(troubles, ({ state, causes }) => `${state} ${causes}`).values()].flatMap(
    ([first, ...others]) => {
      if (!first) return [];
      const names = [first, ...others].map(({ key }) => key).join(", ");
      const verb = others.length > 0 ? "are" : "is";
      return warning(`${names} ${verb} ${first.state}. ${clip(first.causes.join(" "))}`, FIXES[first.state]);
    },
  );
}

function backendWarnings({ translation }: Inspected): Check[] {
  return translation.diagnostics
    .filter(({ reason }) => reason === NO_READY_POD)
    .map(({ object: { namespace, name }, message }) =>
      warning(message, `Compare the Service with its pods: kubectl -n ${namespace} describe service ${name}`),
    );
}

/** Names every route and Ingress that is closed or unserved, and every backend with no ready pod. */
export function checkRoutes(inspected: Inspected): Check[] {
  const { model, index } = inspected;
  const warnings = [...backendWarnings(inspected), ...routeWarnings(inspected)];
  const routes = model.routes.length + model.staticRoutes.length + model.exposures.length;
  const ingresses = model.ingresses.filter(({ ingressClass }) => ingressClass).length;
  if (warnings.length > 0 || routes + ingresses === 0) return warnings;
  const pods = index.snapshot.hasAllEndpoints ? ", and every backend has a ready pod" : "";
  return [
    ok(`Every route and Ingress is served${pods} (${counted(routes, "route")}, ${counted(ingresses, "Ingress")}).`),
  ];
}
