import { refOfKey } from "../../common/kube-object.ts";
import { isProblem } from "../../common/problem.ts";
import { type ObjectIndex, vacancyOf } from "../../translate/index.ts";
import type { Upstream } from "../../translate/model/upstreams.ts";
import { backendName } from "../../translate/routing/words.ts";

const isVacant = (upstream: Upstream, live: ObjectIndex | undefined): boolean =>
  live !== undefined && vacancyOf(upstream, live)?.isCertain === true;

/** Why the proxy has nowhere to connect to. `live` is absent for files, which seldom hold EndpointSlices. */
export function whyUnreachable(upstream: Upstream, live: ObjectIndex | undefined): string | undefined {
  const { tls, service, pods } = upstream;
  if (tls === "invalid") return `the TLS settings for ${backendName(upstream)} are not valid`;
  if (isProblem(upstream.hop?.way)) return upstream.hop.way.message;
  const spec = live?.get({ ...refOfKey(`Service/${service}`), kind: "Service" })?.spec;
  const isHeadless = (spec as { clusterIP?: unknown } | undefined)?.clusterIP === "None";
  return (isHeadless && pods.length === 0) || isVacant(upstream, live)
    ? `${backendName(upstream)} has no ready pod`
    : undefined;
}

/** The fallback, if the backend is known to have no ready pod or no link. What checks have found, only the proxy knows. */
export function standInFor(upstream: Upstream, live: ObjectIndex | undefined): Upstream | undefined {
  const { fallback, failover } = upstream.clusterSettings ?? {};
  // Through a cluster IP, the proxy learns of it only by failing.
  const learnsByFailing = failover !== undefined || (fallback?.afterTries ?? 0) > 0;
  const isDown = (each: Upstream): boolean =>
    Boolean(each.isEmpty || (live && each.byPod && !each.host && each.pods.length === 0) || isProblem(each.hop?.way)) ||
    (learnsByFailing && isVacant(each, live));
  return isDown(upstream) ? (failover?.members.find((each) => !isDown(each)) ?? fallback?.upstream) : undefined;
}
