import { expect, test } from "vitest";
import { KeptViews } from "../../../core/snapshot/kept-views.ts";

test("views are kept up to a number of objects, and the one that was kept first goes first", () => {
  const viewOf = (size) => ({
    collections: new Map([["Service", { size }]]),
    referenced: { position: "", fetched: [] },
  });
  const views = new KeptViews();
  for (const [id, size] of Object.entries({ a: 4_000, b: 4_000, huge: 10_001, c: 4_000 })) views.keep(id, viewOf(size));
  expect(["a", "b", "huge", "c", "c"].map((id) => views.take(id) !== undefined)).toEqual([
    false,
    true,
    false,
    true,
    false,
  ]);
});
