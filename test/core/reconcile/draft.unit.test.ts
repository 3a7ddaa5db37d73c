import { expect, test } from "vitest";
import { draftOf } from "../../../core/reconcile/history/draft.ts";

test("an entry of the history has each pod's nudge once, and every other write", () => {
  const secret = { object: "Secret/shop/gw-wakegate", outcome: "updated" };
  const [a, b] = ["a", "b"].map((name) => ({ object: `Pod/shop/${name}`, outcome: "nudged" }));
  const changes = [secret, a, b, a, secret, a, b].map((change) => ({ ...change }));
  const draft = draftOf({ report: { changes, failures: [] } }, changes, { trigger: "ring", startedAt: 0, at: 1 });
  expect(draft).toMatchObject({ writes: 4, written: [secret, a, b, secret] });
});
