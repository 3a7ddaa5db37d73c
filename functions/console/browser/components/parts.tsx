import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Loaded } from "../state/use-load.ts";
import { ago } from "./format.ts";

export type Tone = "good" | "warning" | "error" | "muted" | "accent";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Time({ at }: { at: string | number }): VNode {
  const time = new Date(at);
  return (
    <time dateTime={time.toISOString()} title={time.toLocaleString()}>
      {ago(time)}
    </time>
  );
}

export function Alert({ children }: { children: ComponentChildren }): VNode | null {
  return children ? (
    <p class="alert" role="alert">
      {children}
    </p>
  ) : null;
}

/** Stands in for what has not come, and says why a reload failed. */
export function Progress({ of, children }: { of: Loaded<unknown>; children: string }): VNode | null {
  if (of.error && of.value !== undefined) {
    return (
      <Alert>
        {of.error}
        <small>
          {of.loadedAt ? (
            <>
              What is shown was loaded <Time at={of.loadedAt} />.
            </>
          ) : (
            "What is shown is incomplete."
          )}
        </small>
      </Alert>
    );
  }
  if (of.error) return <Alert>{of.error}</Alert>;
  return of.value === undefined ? (
    <p class="empty" role="status">
      {children}
    </p>
  ) : null;
}

export function Refresh({ of }: { of: Loaded<unknown> }): VNode {
  return (
    <button type="button" aria-disabled={of.isLoading} onClick={() => of.isLoading || of.reload()}>
      Refresh
    </button>
  );
}

/** Takes the focus, which would otherwise be lost with the link that led here. */
export function Heading({ children }: { children: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${children} · Wakegate`;
    heading.current?.focus();
  }, [children]);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

export function Search(props: { label: string; value: string; onChange(value: string): void }): VNode {
  const { label, value, onChange } = props;
  return (
    <input
      type="search"
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={label}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}

/** One row of a description list, left out if it has nothing to say. */
export function Fact({ name, children }: { name: string; children: ComponentChildren }): VNode | null {
  if (children === undefined || children === "" || (Array.isArray(children) && children.length === 0)) return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Table({ columns, children }: { columns: string[]; children: ComponentChildren }): VNode {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
