import { listen } from "../../../../support/servers.ts";
import { ingressClass } from "./fixtures.ts";

const apiVersion = "wakegate.dev/v1alpha1";

/** The class `wakegate`, with a profile. */
export function classWith(spec: object) {
  const metadata = { name: "class", namespace: "wakegate-system" };
  const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", ...metadata };
  return [{ apiVersion, kind: "ProxyProfile", metadata, spec }, ingressClass("wakegate", { parameters })];
}

export function policyOn(name: string, spec: object) {
  const targetRefs = [{ group: "networking.k8s.io", kind: "Ingress", name }];
  return { apiVersion, kind: "RoutePolicy", metadata: { name, namespace: "shop" }, spec: { targetRefs, ...spec } };
}

/** Answers with the status in the client's `X-Verdict`. `X-Sets` asks it for cookies, and `X-Control` for a header. */
export async function startJudge() {
  const asked = [];
  const judge = await listen("judge", ({ method, url, headers }, response) => {
    asked.push({ method, url, headers });
    response.writeHead(Number(headers["x-verdict"] ?? 200), {
      "x-user": "ann",
      authorization: "Bearer of-ann",
      "www-authenticate": "Bearer",
      ...(headers["x-sets"] && { "set-cookie": ["a=1", "b=2"] }),
      ...(headers["x-control"] && { "cache-control": headers["x-control"] }),
    });
    response.end();
  });
  return { judge, asked };
}
