import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { createApp } from "../../functions/app.ts";
import { buildConsole, GENERATED } from "../../scripts/build-console.ts";

const app = createApp({ tokens: { admin: ["admin"], read: ["reader"] } });

test("the generated module is current", async () => {
  const isCurrent = (await readFile(GENERATED, "utf8")) === (await buildConsole());
  expect(isCurrent, "run `npm run build:console`").toBe(true);
});

test("the page and its files need no token, and come with the policy", async () => {
  const page = await app.request("/console");
  const links = [...(await page.text()).matchAll(/(?:href|src)="(.*?)"/g)].map(([, link]) => `/${link}`);
  const replies = [page, ...(await Promise.all(links.map((link) => app.request(link))))];
  expect(
    replies.map(({ headers }) => [headers.get("content-type").split(";")[0], headers.get("cache-control")]),
  ).toEqual([
    ["text/html", "no-cache"],
    ...["image/svg+xml", "text/css", "text/javascript"].map((type) => [type, "max-age=31536000, immutable"]),
  ]);
  for (const { headers } of replies) {
    expect(headers.get("content-security-policy").split("; ")).toEqual([
      "default-src 'none'",
      ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
      ...["base-uri", "form-action", "frame-ancestors"].map((directive) => `${directive} 'none'`),
      "require-trusted-types-for 'script'",
      "trusted-types 'none'",
    ]);
  }
  expect((await app.request("/console/")).headers.get("location")).toBe("../console");
  expect((await app.request("/console/constructor")).status).toBe(404);
});

test.each([
  ["admin", { role: "admin" }],
  ["reader", { role: "read" }],
  ["wrong", { error: "a valid bearer token is needed" }],
])("the token %s learns its role", async (token, body) => {
  const reply = await app.request("/v1/token", { headers: { authorization: `Bearer ${token}` } });
  expect(await reply.json()).toEqual(body);
});

test("the doorbell's cold start loads nothing of the console", async () => {
  const { metafile } = await build({
    absWorkingDir: join(import.meta.dirname, "../.."),
    entryPoints: ["functions/app.ts"],
    bundle: true,
    packages: "external",
    platform: "node",
    metafile: true,
    write: false,
  });
  const loaded = new Set(["functions/app.ts"]);
  for (const file of loaded) {
    for (const { path, kind, external } of metafile.inputs[file].imports) {
      if (kind !== "dynamic-import" && !external) loaded.add(path);
    }
  }
  expect(loaded).toContain("functions/doorbell/route.ts");
  expect([...loaded].filter((file) => file.startsWith("functions/console/"))).toEqual([]);
});
