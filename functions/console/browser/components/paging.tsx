import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { choose, useParam } from "../state/address.ts";
import { number } from "./format.ts";

export interface Page<T> {
  items: T[];
  start: number;
  size: number;
  total: number;
  goTo(start: number): void;
}

function pageOf<T>(all: readonly T[], size: number, wanted: number, turnTo: (index: number) => void): Page<T> {
  const start = Math.max(0, Math.min(wanted, Math.ceil(all.length / size) - 1)) * size;
  return { items: all.slice(start, start + size), start, size, total: all.length, goTo: (next) => turnTo(next / size) };
}

/** For a view's main list, whose page is in the address. */
export function usePage<T>(all: readonly T[], size: number): Page<T> {
  const wanted = (Number.parseInt(useParam("page"), 10) || 1) - 1;
  return pageOf(all, size, wanted, (index) => choose({ page: index > 0 ? index + 1 : undefined }));
}

export function Pager({ page, noun }: { page: Page<unknown>; noun: string }): VNode | null {
  const { start, size, total, items, goTo } = page;
  if (total <= size) return null;
  // A disabled button would drop the keyboard's focus.
  const step = (label: string, sign: string, to: number): VNode => {
    const isPossible = to >= 0 && to < total;
    return (
      <button type="button" aria-label={label} aria-disabled={!isPossible} onClick={() => isPossible && goTo(to)}>
        {sign}
      </button>
    );
  };
  return (
    <nav class="pager" aria-label={`Pages of ${noun}`}>
      <span role="status">{`${number(start + 1)}–${number(start + items.length)} of ${number(total)}`}</span>
      {step("Previous page", "‹", start - size)}
      {step("Next page", "›", start + size)}
    </nav>
  );
}

interface PagedListProps<T> {
  items: readonly T[];
  noun: string;
  size?: number;
  children(item: T): ComponentChildren;
}

export function PagedList<T>({ items, noun, size = 10, children }: PagedListProps<T>): VNode {
  const page = pageOf(items, size, ...useState(0));
  return (
    <>
      <ul class="list" aria-label={noun}>
        {page.items.map((item, index) => (
          <li key={page.start + index}>{children(item)}</li>
        ))}
      </ul>
      <Pager page={page} noun={noun} />
    </>
  );
}
