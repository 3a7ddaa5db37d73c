import type { VNode } from "preact";
import type { Answer, Check, Explanation, Outcome } from "../../../../core/inspect/explain/schema.ts";
import { count, percent } from "../components/format.ts";
import { Alert, Badge, Fact, type Tone } from "../components/parts.tsx";

const VERDICT_TONES: Record<Check["verdict"], Tone> = { passes: "good", refuses: "error", unknown: "warning" };

const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" · ");

function OutcomeView({ outcome }: { outcome: Outcome }): VNode {
  const { action, share, weight, text, status = 0, checks, filters } = outcome;
  return (
    <div class="outcome">
      <p>
        <Badge tone={action === "close" || status >= 400 ? "error" : "good"}>{percent(share)}</Badge>{" "}
        <strong>{text}</strong> {weight !== undefined && <small>weight {weight}</small>}
      </p>
      {checks.map((check) => (
        <p key={check.text}>
          <Badge tone={VERDICT_TONES[check.verdict]}>{check.verdict}</Badge> {check.text}
        </p>
      ))}
      {filters.map((filter) => (
        <p key={filter}>{filter}</p>
      ))}
    </div>
  );
}

function AnswerView({
  answer: { gateway, listener, route, policies, outcomes, notes, problems },
}: {
  answer: Answer;
}): VNode {
  return (
    <dl class="steps">
      <Fact name="Gateway">{gateway}</Fact>
      <Fact name="Listener">
        {listener
          ? joined(
              listener.name,
              `${listener.protocol} ${listener.hostname}:${listener.port}`,
              listener.owner !== gateway && listener.owner,
            )
          : "None on this port has the host."}
      </Fact>
      <Fact name="Route">
        {route ? <strong>{route.object}</strong> : "None takes the request."}
        {route && <p>{joined(route.rule, route.ruleName, `host ${route.hostname}`, route.match)}</p>}
      </Fact>
      <Fact name="Policies">
        {policies.map(({ object, target, fields, overridden }) => (
          <p key={object + target}>
            {joined(
              `${object} on ${target}`,
              fields.join(", "),
              overridden.length > 0 && `overridden: ${overridden.join(", ")}`,
            )}
          </p>
        ))}
      </Fact>
      <Fact name="Outcome">
        {outcomes.map((outcome, index) => (
          <OutcomeView key={index} outcome={outcome} />
        ))}
      </Fact>
      <Fact name="Notes">
        {notes.map((note) => (
          <p key={note}>{note}</p>
        ))}
      </Fact>
      <Fact name="Problems">
        {problems.map((problem) => (
          <p key={problem} class="error toned">
            {problem}
          </p>
        ))}
      </Fact>
    </dl>
  );
}

export function ExplanationView({ explanation }: { explanation: Explanation }): VNode {
  const { request, answers, otherGateways, nearMisses, moreNearMisses, listeningPorts = [] } = explanation;
  return (
    <>
      {answers.length === 0 && (
        <Alert>
          No Gateway{otherGateways.length > 0 && " of that name"} listens on port {request.port}.
          {listeningPorts.length > 0 && ` Ports with a listener: ${listeningPorts.join(", ")}.`}
        </Alert>
      )}
      {answers.map((answer) => (
        <article key={answer.gateway} class="card panel">
          <h2>{`${request.method} ${request.url}`}</h2>
          <AnswerView answer={answer} />
        </article>
      ))}
      {nearMisses.length > 0 && (
        <section class="card panel" aria-label="Near misses">
          <h2>Near misses</h2>
          <ul class="list">
            {nearMisses.map(({ object, rule, gateway, reason, text }, index) => (
              <li key={index}>
                <span>
                  <Badge tone="muted">{reason}</Badge> <strong>{object}</strong> <small>{joined(rule, gateway)}</small>
                </span>
                {text}
              </li>
            ))}
          </ul>
          {moreNearMisses > 0 && <p class="muted">Left out: {count(moreNearMisses, "near miss", "near misses")}.</p>}
        </section>
      )}
      {otherGateways.length > 0 && <p class="muted">Also on this port: {otherGateways.join(", ")}.</p>}
    </>
  );
}
