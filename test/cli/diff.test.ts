import { test } from "vitest";
import { diffSchema } from "../../core/inspect/diff/schema.ts";
import { runCommand } from "../support/command.ts";
import { useFiles } from "../support/files.ts";
import { gateway, route, service, site, to } from "../support/fixtures.ts";

const { folder, save } = useFiles();

const common = [gateway(), service("cart-v1"), service("cart-v2")];
const cart = site("shop", to("cart-v1", "/cart"));
const FILES = {
  base: [...common, cart, site("old", to("cart-v1"))],
  // By name alone, "a" would win over "shop".
  head: [
    ...common,
    cart,
    route("a", { hostnames: ["shop.test"], rules: [to("cart-v2", "/cart"), to("nope", "/new")] }),
  ],
  loose: [cart],
};
for (const [name, objects] of Object.entries(FILES)) save(name, JSON.stringify(objects));
const run = (line, env) =>
  runCommand(["diff", ...line.split(" ").map((word) => word.replace(/^@/, `${folder}/`))], env);

test.concurrent("differences between files are told to people, and exit with 1", async ({ expect }) => {
  const { code, stdout } = await run("--base @base -f @head");
  expect(code).toBe(1);
  expect(stdout.slice(0, stdout.indexOf("\n\nWrites"))).toBe(`Traffic through Gateway/shop/edge
  - old.test has no route of its own any more
  - old.test/ now gets 404; it went to shop/cart-v1:8080
  + shop.test/new now goes to a 500 response
  ! HTTPRoute/shop/a is now shadowed on shop.test/cart by HTTPRoute/shop/shop

Problems
  ! new warning: HTTPRoute/shop/a: HTTPRoute/shop/shop is older and takes shop.test /cart.
  ! new error: HTTPRoute/shop/a: Service shop/nope does not exist.`);
  expect(stdout).toContain("~ update Secret/shop/edge-wakegate\n      ~ data.head: [redacted] -> [redacted]");
});

test.concurrent("equal files exit with 0", async ({ expect }) => {
  const { code, stdout } = await run("--base @base -f @base -o json");
  expect([code, diffSchema.parse(JSON.parse(stdout))]).toEqual([
    0,
    { differs: false, traffic: [], problems: [], writes: [] },
  ]);
});

test.concurrent.for([
  ["-f @head", "give --cluster, --kubeconfig or --base"],
  ["--base @loose -f @loose", "neither side has a Gateway"],
  ["--base @base -f @head --cluster a", "cannot be used with"],
])("%s exits with 2", async ([line, message], { expect }) => {
  expect(await run(line)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});
