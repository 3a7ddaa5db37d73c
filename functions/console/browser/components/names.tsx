import type { VNode } from "preact";

/** Where `namespace/name` does not fit, the namespace gives way, since the name is what tells objects apart. */
export function ShortName({ children }: { children: string }): VNode {
  const [, scope, name = children] = /^(.*)(\/[^/]*)$/s.exec(children) ?? [];
  return (
    <span class="short" title={children}>
      {scope && <span class="scope">{scope}</span>}
      <span>{name}</span>
    </span>
  );
}
