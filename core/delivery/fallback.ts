import { knownSummary } from "./archive-summaries.ts";
import {
  type Bundle,
  bundleOf,
  CLUSTERS_FILE,
  type Contents,
  type Fallback,
  type Files,
  joinResources,
  keysIn,
  LISTENERS_FILE,
  type Packed,
  pack,
  summaryOf,
  unpack,
} from "./bundle.ts";
import { FIXED_SECRET_FILES } from "./envoy-config.ts";
import type { PodAnswer } from "./status-port.ts";

/** A filter chain or a cluster. Keys are only ever in their transport socket, or in a file that it names. */
interface Secured {
  name?: string;
  filter_chain_match?: object;
  transport_socket?: object;
}

interface Listener {
  name: string;
  filter_chains?: Secured[];
}

// A user's text cannot match it, since JSON escapes its quotes.
const KEY_FILE = /(?<=\/)secret-[a-z0-9-]+\.json(?=")/g;

/** A filter's secret belongs to the route tables that name it. */
const isKeyFile = ([name]: [string, string]): boolean =>
  name.startsWith("secret-") && !name.startsWith(FIXED_SECRET_FILES);
const resourcesIn = <T>(files: Files, name: string): T[] => JSON.parse(files[name] ?? "{}").resources ?? [];
const identityOf = ({ name, filter_chain_match }: Secured): string => JSON.stringify([name, filter_chain_match]);

/** What a pod runs if Envoy refuses `wanted`: the last revision that is known to have been accepted. */
export function fallbackFor(
  wanted: Bundle,
  stored: Contents | undefined,
  pods: readonly PodAnswer[],
): Fallback | undefined {
  const accepted = stored && (wasAccepted(stored.newest, pods) ? stored.newest : stored.fallback);
  return accepted && accepted.revision !== wanted.revision ? rekeyed(accepted, wanted) : undefined;
}

/** Where no pod can be asked, the revision before is the best guess. */
function wasAccepted({ revision }: Packed, pods: readonly PodAnswer[]): boolean {
  const outcomes = new Set(pods.filter((pod) => pod.revision === revision).map(({ outcome }) => outcome));
  return !outcomes.has("rejected") && (outcomes.has("loaded") || outcomes.has("unreachable"));
}

/** `older`, holding no key that `wanted` lacks. Nothing if it is damaged. */
export function rekeyed(older: Packed | Fallback, wanted: Bundle): Fallback | undefined {
  if (knownSummary(older.bytes)?.keys === summaryOf(wanted.files).keys) return { isRekeyed: false, ...older };
  const bundle = unpack(older);
  if (!bundle) return undefined;
  const cleaned = withoutRevokedKeys(bundle, wanted);
  return cleaned === bundle ? { isRekeyed: false, ...older } : { ...pack(cleaned), isRekeyed: true };
}

/**
 * An older bundle with only the keys of the wanted one. What used another key takes the TLS settings of its wanted
 * namesake, as after a rotation, or else goes. Gives `older` itself if there is nothing to change.
 */
function withoutRevokedKeys(older: Bundle, wanted: Bundle): Bundle {
  const allowed = new Set(Object.values(wanted.files).flatMap(keysIn));
  const isAllowed = (text: string): boolean => keysIn(text).every((key) => allowed.has(key));
  if (Object.values(older.files).every(isAllowed)) return older;

  function clean(all: Secured[], namesakes: Secured[] = []): Secured[] {
    const sockets = new Map(namesakes.map((each) => [identityOf(each), each.transport_socket]));
    return all.flatMap((each) => {
      const socket = JSON.stringify(each.transport_socket ?? {});
      if (isAllowed(socket) && (socket.match(KEY_FILE) ?? []).every((file) => file in wanted.files)) return each;
      const replacement = sockets.get(identityOf(each));
      return replacement ? { ...each, transport_socket: replacement } : [];
    });
  }

  const chains = new Map(
    resourcesIn<Listener>(wanted.files, LISTENERS_FILE).map((each) => [each.name, each.filter_chains]),
  );
  const listeners = resourcesIn<Listener>(older.files, LISTENERS_FILE)
    .map((each) => ({ ...each, filter_chains: each.filter_chains && clean(each.filter_chains, chains.get(each.name)) }))
    .filter(({ filter_chains }) => filter_chains?.length !== 0);
  const clusters = clean(resourcesIn(older.files, CLUSTERS_FILE), resourcesIn(wanted.files, CLUSTERS_FILE));
  return bundleOf({
    ...Object.fromEntries(Object.entries(older.files).filter((file) => !isKeyFile(file))),
    ...Object.fromEntries(Object.entries(wanted.files).filter(isKeyFile)),
    [CLUSTERS_FILE]: joinResources(clusters),
    [LISTENERS_FILE]: joinResources(listeners),
  });
}
