import type {
  Asked,
  Topology,
  TopologyBackend,
  TopologyGateway,
  TopologyProblem,
  TopologyRoute,
  TopologyRule,
} from "../../../../core/inspect/topology/schema.ts";
import { percent, splitKey } from "../components/format.ts";
import type { Claim, Searchable } from "./search.ts";

export type Severity = TopologyProblem["severity"];

export interface GraphNode {
  /** An object's key, where it stands for one. */
  id: string;
  kind: string;
  name: string;
  note: string;
  severity?: Severity | undefined;
  problems: TopologyProblem[];
  facts: Record<string, string[]>;
  rules?: TopologyRule[] | undefined;
  asked?: Asked | undefined;
  /** The proxies have yet to get a change to it. */
  isWaiting?: boolean;
}

export interface Link {
  node: GraphNode;
  look: "plain" | "broken" | "mirror";
  label?: string | undefined;
}

/** A route with its neighbours, or a Gateway without any route. Subgraphs are what is filtered and paged. */
export interface Subgraph extends Searchable {
  route?: GraphNode;
  gateways: Link[];
  backends: Link[];
  nodes: GraphNode[];
}

type Shape = Omit<GraphNode, "problems">;

const unique = (texts: string[]): string[] => [...new Set(texts)];

function gatewayShape({ key, listeners, addresses, shadows }: TopologyGateway): Shape {
  const served = listeners.filter((listener) => listener.served);
  const ports = unique(served.map(({ protocol, port }) => `${protocol} ${port}`)).join(" · ");
  const described = listeners.map(
    ({ name, protocol, hostname, port, served }) =>
      `${name}: ${protocol} ${hostname}:${port}${served ? "" : ", not served"}`,
  );
  return {
    id: key,
    ...splitKey(key),
    note: `${shadows ? "shadow · " : ""}${ports || "not served"}`,
    facts: { Addresses: addresses, ...(shadows && { "Classes in the shadow": shadows }), Listeners: described },
  };
}

function backendShape({ kind, name, port }: TopologyBackend, route: string): Shape {
  const note = port === undefined ? "" : `port ${port}`;
  if (kind === "service") return { id: `Service/${name}`, kind: "Service", name, note, facts: {} };
  if (kind === "host") return { id: `Host/${name}`, kind: "Host", name, note, facts: {} };
  // These are the route's own, since sharing them would join unrelated routes.
  const id = `${route} ${kind} ${name}`;
  if (kind === "unresolved") {
    return {
      id,
      kind: "Unresolved",
      name: name || "No backend",
      note: "its traffic fails",
      severity: "error",
      facts: {},
    };
  }
  const what = name.startsWith("3") ? "Redirect" : "Status";
  return { id, kind: "Answer", name: `${what} ${name}`, note: "from the proxy", facts: {} };
}

export function backendText(backend: TopologyBackend): string {
  const { kind, port, share, mirror, fallback } = backend;
  const notes = [kind === "unresolved" && "unresolved", mirror && "mirror", fallback && "fallback"];
  const address = backendShape(backend, "").name + (port === undefined ? "" : `:${port}`);
  return [address, share !== undefined && percent(share), ...notes].filter(Boolean).join(", ");
}

function routeShape({ key, hostnames, paths, gateways, refusedBy, backends, rules, asked }: TopologyRoute): Shape {
  const isServed = gateways.length > 0;
  const named = isServed ? hostnames : unique(asked?.rules.flatMap((rule) => rule.hostnames) ?? []);
  const hosts = named.length > 1 ? `${named[0]} +${named.length - 1}` : named[0];
  // An older agent tells no rules.
  const unpaired = !rules && { Hosts: hostnames, Paths: paths, Backends: backends.map(backendText) };
  return {
    id: key,
    ...splitKey(key),
    note: isServed ? `${hosts ?? "any host"} ${paths.slice(0, 5).join(" ")}` : `not served${hosts ? `: ${hosts}` : ""}`,
    facts: { Gateways: gateways, "Not served by": refusedBy, ...unpaired },
    rules,
    asked,
  };
}

/** A backend's share in each of the rules that use it, unless it has all the traffic of each. */
function shareLabel(backend: TopologyBackend, { rules }: TopologyRoute): string | undefined {
  if (backend.fallback) return "fallback";
  const isSame = ({ kind, name, port, mirror, fallback }: TopologyBackend): boolean =>
    kind === backend.kind && name === backend.name && port === backend.port && mirror === backend.mirror && !fallback;
  const uses = backend.share ? [backend] : (rules?.flatMap((rule) => rule.backends.filter(isSame)) ?? []);
  const shares = [...new Set(uses.map(({ share = 1 }) => share))];
  const [least, most] = [Math.min(...shares), Math.max(...shares)];
  if (least >= 1) return undefined;
  return least === most ? percent(least) : `${percent(least).slice(0, -1)}–${percent(most)}`;
}

/** A route is found by what it asks for and by what is wrong with it too, since that is what an operator knows. */
function searchable({ hostnames, paths, rules, asked }: TopologyRoute, { problems }: GraphNode): Searchable {
  const all = [...(rules ?? []), ...(asked?.rules ?? [])];
  const claims: Claim[] = rules ? all : [{ hostnames, paths }];
  const words = [
    ...claims.flatMap((claim) => [...claim.hostnames, ...claim.paths]),
    ...all.flatMap(({ backends }) => backends.map(({ name, port }) => `${name}:${port ?? ""}`)),
    ...(asked?.parents ?? []),
    ...problems.map(({ reason, message }) => `${reason} ${message}`),
  ];
  return { claims, text: unique(words).join(" ") };
}

function subgraphOf(route: GraphNode | undefined, gateways: Link[], backends: Link[], own: Searchable): Subgraph {
  const nodes = [...gateways.map(({ node }) => node), ...(route ? [route] : []), ...backends.map(({ node }) => node)];
  return { route, gateways, backends, nodes, ...own, text: [...nodes.map(({ id }) => id), own.text].join(" ") };
}

function loneGateway(node: GraphNode, { listeners }: TopologyGateway): Subgraph {
  const hostnames = listeners.map(({ hostname }) => hostname);
  const own = { text: hostnames.join(" "), claims: [{ hostnames, paths: [] }] };
  return subgraphOf(undefined, [{ node, look: "plain" }], [], own);
}

/** In the order of their first Gateway, which keeps lines from crossing. Routes with none come last. */
export function subgraphsOf({ gateways, routes, problems, waiting }: Topology): Subgraph[] {
  const problemsOf = Map.groupBy(problems, ({ key }) => key);
  const { traffic = [], objects = [] } = waiting?.changes ?? {};
  const changed = new Set([...traffic.map(({ source }) => source), ...objects.map(({ object }) => object)]);
  const nodes = new Map<string, GraphNode>();
  function nodeOf(shape: Shape, about = shape.id): GraphNode {
    const own = problemsOf.get(about) ?? [];
    const node = nodes.get(shape.id) ?? {
      severity: own[0]?.severity,
      ...shape,
      problems: own,
      isWaiting: changed.has(shape.id),
    };
    // A Service is one node for all its ports.
    node.note = unique([...node.note.split(", "), ...shape.note.split(", ")]).join(", ");
    nodes.set(shape.id, node);
    return node;
  }
  const gatewayNodes = gateways.map((gateway) => [nodeOf(gatewayShape(gateway)), gateway] as const);
  const linksTo = (keys: string[], look: Link["look"]): Link[] =>
    keys.flatMap((key) => nodes.get(key) ?? []).map((node) => ({ node, look }));

  const subgraphs = routes.map((route) => {
    const backends = route.backends.map(
      (backend): Link => ({
        node: nodeOf(backendShape(backend, route.key), backend.kind === "unresolved" ? route.key : undefined),
        look: backend.kind === "unresolved" ? "broken" : backend.mirror || backend.fallback ? "mirror" : "plain",
        label: shareLabel(backend, route),
      }),
    );
    const parents = [...linksTo(route.gateways, "plain"), ...linksTo(route.refusedBy, "broken")];
    const node = nodeOf(routeShape(route));
    return subgraphOf(node, parents, backends, searchable(route, node));
  });

  const used = new Set(subgraphs.flatMap((subgraph) => subgraph.nodes));
  const under = Map.groupBy(subgraphs, (subgraph) => subgraph.gateways[0]?.node);
  return [
    ...gatewayNodes.flatMap(([node, gateway]) =>
      used.has(node) ? (under.get(node) ?? []) : loneGateway(node, gateway),
    ),
    ...(under.get(undefined) ?? []),
  ];
}
