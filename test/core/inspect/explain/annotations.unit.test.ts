import { expect, test } from "vitest";
import { service } from "../../../support/fixtures.ts";
import { ingress, ingressClass } from "../../translate/inputs/ingress/fixtures.ts";
import { profile } from "../../translate/proxy/world.ts";
import { askerOf } from "./ask.ts";

const parameters = {
  apiGroup: "wakegate.dev",
  kind: "ProxyProfile",
  name: "own",
  namespace: "shop",
  scope: "Namespace",
};

function answer(nginx: object, { settings = {}, target = "web", url = "http://app.test/" } = {}) {
  const objects = [
    ingressClass("wakegate", { parameters }),
    profile({ accessLog: { enabled: true }, ingress: settings }),
    service("web"),
    service("other"),
    ingress("app", { nginx, paths: { "/": target } }),
  ];
  return askerOf(objects)(url).answers[0];
}

test.each([
  [{ "custom-http-errors": "404", "default-backend": "other" }, "404 get the answer of shop/other:8080"],
  [
    { "custom-http-errors": "404", "default-backend": "other", "disable-proxy-intercept-errors": "true" },
    "the proxy's own 404 get the answer of",
  ],
  [{ "default-backend": "other" }, "shop/other:8080 while no pod is ready"],
  [
    { "mirror-target": "http://other.shop.svc:8080/v2$request_uri", "mirror-request-body": "off" },
    "as other.shop.svc/v2$request_uri without the body",
  ],
  [{ "proxy-buffer-size": "128k" }, "response headers up to 128 KiB"],
  [{ "enable-access-log": "false" }, "access log: none"],
])("%j is told of", (nginx, words) => {
  expect(answer(nginx).outcomes[0].filters).toContainEqual(expect.stringContaining(words));
});

test("an error keeps its status if no default backend replaces it", () => {
  expect(answer({ "custom-http-errors": "503" }, { target: "gone" }).outcomes).toMatchObject([{ status: 503 }]);
});

test("a request that is not logged has no note on the log", () => {
  expect(answer({}).notes).toContainEqual(expect.stringContaining("Access log"));
  expect(answer({ "enable-access-log": "false" }).notes).toEqual([]);
});

test("the class's default backend gets what no rule does", () => {
  const settings = { defaultBackend: { namespace: "shop", name: "other" } };
  expect(answer({}, { settings, url: "http://nobody.test/" })).toMatchObject({
    route: { object: "IngressClass/wakegate", rule: "ingress.defaultBackend" },
    outcomes: [{ backend: "shop/other:8080" }],
  });
});
