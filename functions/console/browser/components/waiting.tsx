import type { VNode } from "preact";
import { waitingLines } from "../../../../core/inspect/diff/waiting-words.ts";
import type { Waiting } from "../../../../core/inspect/subject/waiting.ts";
import type { ClusterInfo } from "../../../api/schemas.ts";
import { chooseFilter, useParam } from "../state/address.ts";
import { count } from "./format.ts";
import { FEW_LINES, Lines } from "./lines.tsx";
import { Search } from "./parts.tsx";

export function WaitingNote({
  waiting,
  cluster,
}: {
  waiting: Waiting | undefined;
  cluster: ClusterInfo;
}): VNode | null {
  const query = useParam("waiting");
  if (!waiting) return null;
  const { message, changes } = waiting;
  const isCalm = changes?.writes.length === 0 && !cluster.status.counts?.rejections;
  const lines = changes ? waitingLines(changes) : [];
  return (
    <section class={`card panel waiting ${isCalm ? "" : "warning"}`} aria-label="Waiting">
      <p class="toned">{message}</p>
      {(lines.length > FEW_LINES || query) && (
        <Search label="Filter what waits" value={query} onChange={(text) => chooseFilter({ waiting: text })} />
      )}
      <Lines
        title={changes?.revision ? `Changes since revision ${changes.revision}` : "Changes"}
        lines={lines}
        query={query}
      />
      {changes?.omitted ? <p>Left out: {count(changes.omitted, "change")}.</p> : null}
    </section>
  );
}
