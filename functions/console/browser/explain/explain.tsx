import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ExplainQuestion, Explanation } from "../../../../core/inspect/explain/schema.ts";
import type { ClusterInfo } from "../../../api/schemas.ts";
import { Alert } from "../components/parts.tsx";
import { WaitingNote } from "../components/waiting.tsx";
import { choose, useAddress } from "../state/address.ts";
import { useAnswer } from "../state/use-answer.ts";
import { ExplanationView } from "./explanation.tsx";

const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

const FIELDS = ["url", "method", "headers", "clientAddress", "gateway"] as const;
type Fields = Record<(typeof FIELDS)[number], string>;

function fieldsIn(source: FormData | URLSearchParams): Fields {
  return Object.fromEntries(FIELDS.map((name) => [name, String(source.get(name) ?? "").trim()])) as Fields;
}

function headersOf(text: string): ExplainQuestion["headers"] {
  return text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const [name = "", ...value] = line.split(":");
      if (value.length === 0) throw new Error(`Write a header as "Name: value", not as "${line}".`);
      return { name: name.trim(), value: value.join(":").trim() };
    });
}

/** The API checks the fields, and its message names the one at fault. */
function questionOf({ url, method, headers, clientAddress, gateway }: Fields): Omit<ExplainQuestion, "files"> {
  return {
    url,
    method: method.toUpperCase() || "GET",
    headers: headersOf(headers),
    clientAddress: clientAddress || undefined,
    gateway: gateway || undefined,
  };
}

function Reply({ cluster, fields }: { cluster: ClusterInfo; fields: Fields }): VNode {
  const { value, error, isLoading } = useAnswer<Explanation>(cluster, "explain", () => questionOf(fields));
  const start = useRef<HTMLDivElement>(null);
  // In a narrow window the answer is below the form.
  useEffect(() => start.current?.scrollIntoView({ block: "nearest" }), [value === undefined, error]);
  return (
    <div class="stack reply" ref={start} aria-busy={isLoading}>
      <Alert>{error}</Alert>
      {!value && !error && <p class="empty">A worker is reading the cluster…</p>}
      {value && !error && (
        <>
          <WaitingNote cluster={cluster} waiting={value.waiting} />
          <ExplanationView explanation={value} />
        </>
      )}
    </div>
  );
}

export function ExplainTab({ cluster }: { cluster: ClusterInfo }): VNode {
  const asked = fieldsIn(useAddress().params);
  const question = JSON.stringify(asked);
  // The same question again gets a fresh answer.
  const [round, setRound] = useState(0);
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    for (const [name, value] of Object.entries({ ...asked, method: asked.method || "GET" })) {
      Object.assign(form.current?.elements.namedItem(name) ?? {}, { value });
    }
  }, [question]);
  return (
    <div class="split reversed">
      <form
        class="card panel"
        ref={form}
        onSubmit={(event) => {
          event.preventDefault();
          choose(fieldsIn(new FormData(event.currentTarget)));
          setRound(round + 1);
        }}
      >
        <label>
          URL
          <input name="url" type="url" placeholder="https://shop.example.com/cart" required />
        </label>
        <label>
          Method
          <input name="method" list="methods" required />
        </label>
        <datalist id="methods">
          {METHODS.map((method) => (
            <option key={method} value={method} />
          ))}
        </datalist>
        <label>
          Headers
          <textarea name="headers" rows={3} placeholder="Name: value, one on each line" spellcheck={false} />
        </label>
        <label>
          Client address
          <input name="clientAddress" placeholder="Optional" />
        </label>
        <label>
          Gateway
          <input name="gateway" placeholder="Optional: namespace/name" />
        </label>
        <button type="submit" class="primary">
          Explain
        </button>
      </form>
      <section class="stack" aria-label="Explanation" aria-live="polite">
        {asked.url ? (
          <Reply key={`${round} ${question}`} cluster={cluster} fields={asked} />
        ) : (
          <p class="empty">See where a request would go, and why. It is not sent.</p>
        )}
      </section>
    </div>
  );
}
