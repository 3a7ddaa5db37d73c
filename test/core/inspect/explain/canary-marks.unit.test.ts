import { expect, test } from "vitest";
import { service } from "../../../support/fixtures.ts";
import { ingress, ingressClass } from "../../translate/inputs/ingress/fixtures.ts";
import { askerOf } from "./ask.ts";

test.each(["true", "True", "1", " t "])("a canary that is marked with %j is no near miss", (mark) => {
  const nginx = { canary: mark, "canary-weight": "20" };
  const canary = ingress("next", { host: "app.test", paths: { "/": "next" }, nginx });
  const ask = askerOf([ingressClass(), service("web"), service("next"), ingress("app"), canary]);
  const { answers, nearMisses } = ask("http://app.test/");
  expect(answers[0].outcomes.map(({ share }) => share)).toEqual([0.8, 0.2]);
  expect(nearMisses).toEqual([]);
});
