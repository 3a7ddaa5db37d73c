import type { VNode } from "preact";
import type { TopologyProblem, TopologyRule } from "../../../../core/inspect/topology/schema.ts";
import { PagedList } from "../components/paging.tsx";
import { Badge, Fact } from "../components/parts.tsx";
import { backendText, type GraphNode } from "./graph.ts";

export function Problems({ problems, opener }: { problems: TopologyProblem[]; opener?(key: string): VNode }): VNode {
  return (
    <PagedList items={problems} noun="problems" size={5}>
      {({ key, severity, reason, message }) => (
        <>
          <Badge tone={severity}>{reason}</Badge>
          {opener?.(key)}
          <p>{message}</p>
        </>
      )}
    </PagedList>
  );
}

function ListFact({ name, values }: { name: string; values: string[] }): VNode | null {
  return values.length === 0 ? null : (
    <Fact name={name}>
      <PagedList items={values} noun={name}>
        {(value) => value}
      </PagedList>
    </Fact>
  );
}

const hostsOf = ({ hostnames }: TopologyRule): string[] => hostnames.map((host) => (host === "*" ? "any host" : host));

/** Hosts stand once if all rules have the same, and otherwise with each rule. */
function Rules({ noun, rules }: { noun: string; rules: TopologyRule[] }): VNode | null {
  const [first] = rules;
  if (!first) return null;
  const shareHosts = new Set(rules.map(({ hostnames }) => hostnames.join())).size === 1;
  return (
    <>
      {shareHosts && <ListFact name="Hosts" values={hostsOf(first)} />}
      <Fact name="Rules">
        <PagedList items={rules} noun={noun} size={20}>
          {(rule) => (
            <div class="rule">
              {!shareHosts && <small>{hostsOf(rule).join(", ")}</small>}
              {(rule.matches.length > 0 ? rule.matches : ["all traffic"]).map((match) => (
                <p key={match}>{match}</p>
              ))}
              {rule.backends.map((backend, index) => (
                <p key={index} class={backend.kind === "unresolved" ? "to error toned" : "to"}>
                  {backendText(backend)}
                </p>
              ))}
            </div>
          )}
        </PagedList>
      </Fact>
    </>
  );
}

export function Details({ node }: { node: GraphNode }): VNode {
  const { kind, name, note, facts, problems, rules = [], asked, isWaiting } = node;
  return (
    <section class="card panel" aria-label="Details">
      <h2>
        <small>{kind}</small> {name}
      </h2>
      {isWaiting && <p class="warning toned">A change to it is waiting, and is shown here.</p>}
      {Object.keys(facts).length === 0 && <p class="muted">{note}</p>}
      <dl>
        {Object.entries(facts).map(([fact, values]) => (
          <ListFact key={fact} name={fact} values={values} />
        ))}
        <Rules noun="rules" rules={rules} />
      </dl>
      {problems.length > 0 && <Problems problems={problems} />}
      {asked && (
        <details open={rules.length === 0}>
          <summary>What it asks for</summary>
          <dl>
            <ListFact name="Parents" values={asked.parents} />
            <Rules noun="rules asked for" rules={asked.rules} />
          </dl>
        </details>
      )}
    </section>
  );
}
