import { delimiter, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { findCluster } from "../../cli/options/find-cluster.ts";
import { isFleetOnly } from "../../cli/serve/start.ts";
import { useFiles } from "../support/files.ts";

const { folder, save } = useFiles();
const at = (name) => join(folder, name);
const listOf = (...names) => names.map(at).join(delimiter);
const serverAt = (port) => `https://127.0.0.1:${port}`;
const found = async (env, options = {}) => (await findCluster(options, env)).endpoint;

const whole = (name, port, cluster = {}) => ({
  "current-context": name,
  contexts: [{ name, context: { cluster: name, user: name } }],
  clusters: [{ name, cluster: { server: serverAt(port), ...cluster } }],
  users: [{ name, user: { token: "t" } }],
});

let pod;

beforeAll(() => {
  const files = {
    "home/.kube/config": whole("home", 1),
    a: whole("a", 2),
    "other-a": whole("a", 3),
    "sub/b": whole("b", 4, { "certificate-authority": "ca.pem" }),
    "sub/ca.pem": "the CA of b",
    "choice-of-b": { "current-context": "b" },
    mixed: { "current-context": "m", contexts: [{ name: "m", context: { cluster: "b", user: "a" } }] },
    empty: "",
    broken: "clusters: 7",
    "pod/token": "t",
    "pod/ca.crt": "the pod's CA",
  };
  for (const [name, content] of Object.entries(files)) {
    save(name, typeof content === "string" ? content : JSON.stringify(content));
  }
  pod = { KUBERNETES_SERVICE_HOST: "::1", KUBERNETES_SERVICE_PORT: "5", WAKEGATE_SERVICE_ACCOUNT_DIR: at("pod") };
});

test("the flag comes first, then KUBECONFIG, the home folder, and the pod", async () => {
  const home = { ...pod, HOME: at("home") };
  const all = { ...home, KUBECONFIG: at("a") };
  expect((await found(all, { kubeconfig: at("other-a") })).server).toBe(serverAt(3));
  expect((await found(all)).server).toBe(serverAt(2));
  expect((await found(home)).server).toBe(serverAt(1));
  expect(await found({ ...pod, HOME: folder })).toEqual({ server: "https://[::1]:5", ca: "the pod's CA" });
});

test.each([
  [["missing", "empty", "a", "other-a"], 2],
  [["other-a", "a"], 3],
  [["choice-of-b", "a", "sub/b"], 4],
])("of %j, the first file to say a thing wins", async (names, port) => {
  expect((await found({ KUBECONFIG: listOf(...names) })).server).toBe(serverAt(port));
});

test("a context may take its entries from other files, whose paths stay relative to them", async () => {
  const env = { KUBECONFIG: listOf("mixed", "a", "sub/b") };
  expect(await found(env)).toMatchObject({ server: serverAt(4), ca: "the CA of b" });
  expect((await found(env, { context: "a" })).server).toBe(serverAt(2));
  await expect(found(env, { context: "c" })).rejects.toThrow("(it has: m, a, b)");
});

test("a mistake never leads on to another cluster", async () => {
  const home = { HOME: at("home") };
  await expect(found({ ...home, KUBECONFIG: at("missing") })).rejects.toThrow(`no context in ${at("missing")}`);
  await expect(found({ KUBECONFIG: listOf("broken", "a") })).rejects.toThrow(`${at("broken")}:1: clusters`);
  await expect(found({ ...pod, KUBECONFIG: at("choice-of-b") })).rejects.toThrow('"b" leads to no cluster');
  await expect(found(pod, { context: "a" })).rejects.toThrow('cannot find the context "a"');
  await expect(found(home, { kubeconfig: "" })).rejects.toThrow("--kubeconfig is empty");
});

test.each([
  [{}, false],
  [{ stateDir: "state" }, true],
  [{ table: "wakegate" }, true],
  [{ dynamodbEndpoint: "http://127.0.0.1:1" }, true],
  [{ env: { WAKEGATE_SEALING_KEYS: "key" } }, true],
  [{ kubeconfig: "file", stateDir: "state" }, false],
])("serve with %j is a fleet's server, which looks for no cluster: %s", (options, expected) => {
  expect(isFleetOnly(options)).toBe(expected);
});
