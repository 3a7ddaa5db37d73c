import { isProblem } from "../../common/problem.ts";
import { chainsBySource, range } from "../guards/addresses.ts";
import type { ListenerOptions } from "../profile/listener-options.ts";
import {
  addressHeader,
  hopHeaders,
  ONE_ADDRESS,
  requiredHeader,
  trustedPeers,
  unbelievedHeaders,
} from "../routing/client-address.ts";
import { judgeRanges, parseCidrs } from "../values/ranges.ts";
import { anySpelling, removeMatching, setHeader } from "../xds/headers.ts";
import { headerMatches, not, refusal, when } from "../xds/matchers.ts";
import type { Json } from "../xds/messages.ts";

/** How a connection manager treats what its peers say of the client. */
export interface Trust {
  /** How many entries of X-Forwarded-For it believes. */
  hops: number;
  /** These come before Envoy reads that header. */
  mutations: Json[];
}

const FORWARDED_FOR = "x-forwarded-for";

/** One filter chain, or one for trusted peers and one for the rest. */
export function chainsByTrust(options: ListenerOptions, chainFor: (trust: Trust) => Json): Json[] {
  const trusted = chainFor(trustOf(options));
  const peers = trustedPeers(options);
  if (!peers) return [trusted];
  const direct = chainFor({ hops: 0, mutations: [removeMatching(hopHeaders(options).map(anySpelling))] });
  return chainsBySource([peers], trusted, direct);
}

/**
 * The named header becomes a hop's X-Forwarded-For. Envoy's own extension for such a header would stop it from acting
 * as an edge proxy: it would keep clients' request ids, and could not tell one peer from another.
 */
function trustOf(options: ListenerOptions): Trust {
  const header = addressHeader(options);
  const unbelieved = unbelievedHeaders(options);
  const removals = unbelieved.length > 0 ? [removeMatching(unbelieved.map(anySpelling))] : [];
  if (!header) return { hops: options.clientAddress?.trustedHops ?? 0, mutations: removals };
  // Of a repeated header, REQ gives the first value, which may be the client's own.
  const allValues = `%CEL('${header}' in request.headers ? request.headers['${header}'] : '')%`;
  return {
    hops: 1,
    mutations: [...removals, { remove: FORWARDED_FOR }, { append: setHeader(FORWARDED_FOR, allValues) }],
  };
}

/** Whoever sends a PROXY header names any client it likes. A connection that matches no chain is closed. */
export function fromSenders(chain: Json, { clientAddress }: ListenerOptions): Json {
  const { proxyProtocol, proxyProtocolSources = [] } = clientAddress ?? {};
  const allow = parseCidrs(proxyProtocolSources);
  if (!proxyProtocol || proxyProtocolSources.length === 0 || isProblem(allow)) return chain;
  const direct_source_prefix_ranges = judgeRanges([{ kind: "addresses", allow }]).admitted.map(range);
  return {
    ...chain,
    filter_chain_match: { ...(chain.filter_chain_match as Json | undefined), direct_source_prefix_ranges },
  };
}

/** Entries for the matcher that sees every request. */
export function unnamedClientRefusals(options: ListenerOptions): Json[] {
  const header = requiredHeader(options);
  return header ? [when(not(headerMatches(header, ONE_ADDRESS)), refusal(403))] : [];
}
