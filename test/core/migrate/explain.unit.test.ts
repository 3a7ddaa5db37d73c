import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { diffFiles } from "../../../core/inspect/diff/diff.ts";
import { explain } from "../../../core/inspect/explain/explain.ts";
import { service } from "../../support/fixtures.ts";
import { app, controller, planned } from "./fixtures.ts";

const subject = { settings: DEFAULT_SETTINGS, now: () => 0 };

async function migrated(settings: object) {
  const objects = [...controller(settings), service("web"), app("shop")];
  return [...objects, ...(await planned(objects)).manifests];
}

test.each([
  ["A BadBot", "10.1.1.1", { action: "respond", status: 403 }],
  ["browser", "192.0.2.1", { action: "respond", status: 403 }],
  ["browser", "10.1.1.1", { action: "forward" }],
])("explain follows a class's guards for %s at %s", async (value, clientAddress, outcome) => {
  const files = await migrated({ "block-user-agents": "~*badbot", "whitelist-source-range": "10.0.0.0/8" });
  const question = {
    url: "http://shop.test/",
    method: "GET",
    headers: [{ name: "User-Agent", value }],
    clientAddress,
    files,
  };
  expect((await explain(subject, question)).answers[0].outcomes).toMatchObject([outcome]);
});

test.each([
  ["enable-real-ip", "redirect"],
  ["use-forwarded-headers", "forward"],
])("under %s, explain has a request that claims HTTPS %s", async (name, action) => {
  const files = await migrated({ [name]: "true", "force-ssl-redirect": "true" });
  const headers = [{ name: "X-Forwarded-Proto", value: "https" }];
  const question = { url: "http://shop.test/", method: "GET", headers, clientAddress: "10.1.1.1", files };
  expect((await explain(subject, question)).answers[0].outcomes).toMatchObject([{ action }]);
});

test("diff tells when a peer's scheme comes to be believed", async () => {
  const [before, after] = [
    await migrated({ "enable-real-ip": "true" }),
    await migrated({ "use-forwarded-headers": "true" }),
  ];
  expect(JSON.stringify((await diffFiles(subject, before, after)).traffic)).toContain("addressOnly");
});

test("diff tells of a change to a class's settings", async () => {
  const settings = {
    "block-referers": "~spam",
    "hide-headers": "X-Private",
    "use-proxy-protocol": "true",
    "proxy-real-ip-cidr": "10.7.0.0/16",
  };
  const told = JSON.stringify((await diffFiles(subject, await migrated({}), await migrated(settings))).traffic);
  for (const part of ["blocked by referer", "x-private", "10.7.0.0/16"]) expect(told).toContain(part);
});
