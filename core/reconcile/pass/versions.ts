import type { KubeObject } from "../../common/kube-object.ts";
import { isRunning } from "../../delivery/pods.ts";
import { PODS } from "../../kube/builtin.ts";
import type { ClusterView } from "../../snapshot/cluster-view.ts";
import { envoyImageOf } from "../../snapshot/trim.ts";
import type { Versions } from "../../store/pass-record.ts";

// The lock is billed by the kilobyte.
const MOST_VERSIONS = 4;
const LONGEST_VERSION = 32;
const SHORT_DIGEST = "sha256:".length + 12;

/** An image's tag, or without one the start of its digest. */
function versionOf(image: string): string {
  const [name = "", digest] = image.split("@");
  return (/:([^:/]+)$/.exec(name)?.[1] ?? digest?.slice(0, SHORT_DIGEST) ?? "latest").slice(0, LONGEST_VERSION);
}

/** What these pods run. Past a few versions, the last entry counts the others. */
export function envoyVersionsOf(pods: readonly KubeObject[]): string[] {
  const images = pods.filter(isRunning).flatMap((pod) => envoyImageOf(pod) ?? []);
  const all = [...new Set(images.map(versionOf))].sort();
  return all.length > MOST_VERSIONS ? [...all.slice(0, MOST_VERSIONS), `${all.length - MOST_VERSIONS} more`] : all;
}

export function versionsIn(view: ClusterView): Versions {
  const manifests = view.installedVersion();
  return { ...(manifests && { manifests }), envoy: envoyVersionsOf(view.all(PODS.kind)) };
}
