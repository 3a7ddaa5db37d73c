import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { eksClusterOf } from "../../../cli/cluster/eks.ts";
import { readKubeconfig } from "../../../cli/input/kubeconfig.ts";
import { accessFrom } from "../../../functions/api/kubeconfig.ts";
import { runCommand } from "../../support/command.ts";
import { useFiles } from "../../support/files.ts";
import { TEXT_FORMS } from "./saved-forms.ts";

const { save } = useFiles();
const CONFIG = `clusters:
- name: prod
  cluster:
    server: https://127.0.0.1:1
contexts:
- name: prod
  context: {cluster: prod, user: ann}
current-context: prod
users:
- name: ann
  user:
    token: MARKER
`;
const withUser = (field) => CONFIG.replace("token: MARKER", field);

describe("a file", () => {
  test.each([
    ["an unclosed quote", CONFIG.replace("server: ", 'server: "'), /:4: Missing closing "quote$/],
    ["a tab", CONFIG.replace("    token", "\ttoken"), /:12: Tabs are not allowed/],
    ["no-break spaces", CONFIG.replace("    token", "\u00a0\u00a0token"), /:12: Indented with no-break spaces/],
    ["two files joined", CONFIG + CONFIG, /:13: Map keys must be unique$/],
    ["two documents", `${CONFIG}---\n${CONFIG}`, /:14: a kubeconfig has one document/],
    ["no server", CONFIG.replace("server", "sever"), /:4: clusters.0.cluster.server: Missing$/],
    ["a password in the URL", CONFIG.replace("//", "//ann:MARKER@"), /:4: .*server: Must be a URL without a user/],
    ["a missing user", CONFIG.replace("name: ann", "name: bob"), /:10: users: None is named "ann"/],
    ["no current context", CONFIG.replace("current-context: prod\n", ""), /no current-context.*it has: prod/],
    ["a redacted token", withUser("token: REDACTED"), /:12: users.0.user.token: .* with --raw$/],
    ["a redacted key", withUser("client-key-data: DATA+OMITTED"), /:12: .*client-key-data: .* with --raw$/],
    ["a key that is not one", withUser("client-key-data: MARKER"), /:12: .*: Must be PEM in base64$/],
    ["nothing", "", / is not a kubeconfig/],
    ["a bare token", "MARKER\n", / is not a kubeconfig/],
  ])("with %s gets its name, line and cause", async (_name, text, cause) => {
    const path = save("broken", text);
    const error = await readKubeconfig(path).catch((error) => error);
    expect(error).toMatchObject({ name: "UsageError", message: expect.stringMatching(cause) });
    expect(error.message).toContain(path);
    expect(error.message).not.toContain("MARKER");
  });

  test.each(["|MARKER", '"\\UMARKER12"', "*MARKER", "!MARKER!x y", '"a" MARKER', "[a]]MARKER", "@MARKER"])(
    "with the token %s is refused without quoting it",
    async (token) => {
      const text = withUser(`token: ${token}`);
      await expect(readKubeconfig(save("broken", text))).rejects.toThrow(/broken:12: (?!.*MARKER)/s);
      expect(() => accessFrom({ kubeconfig: text })).toThrow(/\(line 12: (?!.*MARKER)/s);
    },
  );

  test("may have mistakes in entries that the context does not use", async () => {
    const text = CONFIG.replace("contexts:\n", "- name: old\n  cluster: {}\ncontexts:\n- name: 2019\n");
    expect(await readKubeconfig(save("untidy", text))).toMatchObject({ name: "prod", user: { token: "MARKER" } });
  });

  test("gives the EKS cluster of the chosen context", async () => {
    const arn = "arn:aws:eks:eu-west-1:111122223333:cluster/shop";
    const added = `- {name: "${arn}", cluster: {server: "127.0.0.1:1"}}\ncontexts:\n- {name: shop, context: {cluster: "${arn}"}}\n`;
    const kubeconfig = save("eks", Buffer.from(`\ufeff${CONFIG.replace("contexts:\n", added)}`, "utf16le"));
    expect(await eksClusterOf({ kubeconfig, context: "shop" })).toEqual({ clusterName: "shop", region: "eu-west-1" });
    await expect(eksClusterOf({ kubeconfig })).rejects.toThrow("has no EKS ARN");
  });

  test("that is broken ends the command with one line", async () => {
    const path = save("broken", withUser('token: "MARKER'));
    expect(await runCommand(["reconcile", "--kubeconfig", path])).toEqual({
      code: 2,
      stdout: "",
      stderr: `wakegate: ${path}:12: Missing closing "quote\n`,
    });
  });
});

test.each(TEXT_FORMS)("the admin API reads a kubeconfig with %s", (_name, form) => {
  expect(accessFrom({ kubeconfig: form(parse(CONFIG)) })).toEqual({
    server: "https://127.0.0.1:1",
    auth: { kind: "token", token: "MARKER" },
  });
});
