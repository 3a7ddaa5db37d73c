import { once } from "node:events";
import { createServer } from "node:https";
import { afterAll, test } from "vitest";
import { stringify } from "yaml";
import { selfSigned } from "../../infra/certificates.ts";
import { keyPair } from "../support/certificates.ts";
import { runCommand } from "../support/command.ts";
import { useFiles } from "../support/files.ts";
import { kubeconfigOf } from "../support/fleet.ts";
import { plantedObjects } from "./planted.ts";
import { Markers } from "./search.ts";

const markers = new Markers();
const token = markers.plant("token");
const { key, chain } = await keyPair("user");
markers.plant("user's key", key);

/** Some proxies in front of an API server quote the credential that they refuse. */
const certificate = await selfSigned(["127.0.0.1"]);
const front = createServer(certificate, ({ headers }, response) =>
  response.writeHead(401).end(`invalid credential: ${headers.authorization}`),
).listen(0, "127.0.0.1");
await once(front, "listening");
const address = `127.0.0.1:${front.address().port}`;

afterAll(() => void front.close());
const { folder, save } = useFiles();

const kubeconfig = (user, cluster = {}) =>
  kubeconfigOf(
    { server: `https://${address}`, "certificate-authority-data": btoa(certificate.cert), ...cluster },
    user,
  );
const secretWith = (body: string) => `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n${body}\n`;
const plugin = { apiVersion: "client.authentication.k8s.io/v1", command: "echo", args: [token] };

/** A command's line names one of these as `@name`. */
const FILES = {
  objects: (await plantedObjects(markers)).map((object) => stringify(object)).join("---\n"),
  "unclosed-quote": secretWith(`stringData:\n  password: "${token}`),
  "read-as-alias": secretWith(`stringData:\n  password: *${token}`),
  "read-as-tag": secretWith(`stringData:\n  password: !${token}!x`),
  "read-as-block": secretWith(`stringData:\n  password: |${token}`),
  "unindented-key": secretWith(`stringData:\n  tls.key: |\n${key}`),
  "broken-json": `{"kind": "Secret", "data": {"password": "${token}" "a"}}`,
  key,
  refused: kubeconfig({ token }),
  "two-lines": kubeconfig({ token: `${token}\n${token}` }),
  "swapped-pair": kubeconfig({ "client-certificate-data": btoa(key), "client-key-data": btoa(chain) }),
  "key-as-path": kubeconfig({ "client-certificate-data": btoa(chain), "client-key": btoa(key) }),
  "bare-plugin": kubeconfig({ exec: plugin }),
  "password-in-server": kubeconfig({}, { server: `https://ann:${token}@${address}` }),
  "password-in-proxy": kubeconfig({ token }, { "proxy-url": `http://ann:${token}@${address}` }),
};
for (const [name, text] of Object.entries(FILES)) save(name, text);

/** The line, its exit code, and any variables. A new command needs only a line here. */
const COMMANDS = [
  ["translate -f @objects", 0],
  ["translate -f @objects -o json --strict", 1],
  ["translate -f @unclosed-quote", 2],
  ["translate -f @read-as-alias", 2],
  ["translate -f @read-as-tag", 2],
  ["translate -f @read-as-block", 2],
  ["translate -f @unindented-key", 2],
  ["translate -f @broken-json", 2],
  ["translate -f @key", 2],
  ["explain https://served.test/ -f @objects", 0],
  [`explain http://basic.test/ -f @objects -o json -H authorization:${token}`, 0],
  [`explain https://ann:${token}@served.test/ -f @objects`, 2],
  ["explain https://served.test/token-inline -f @objects -o json", 0],
  ["explain https://served.test/keys -f @objects -o json", 0],
  ["diff --base @objects -f @objects", 0],
  ["diff --base examples -f @objects -o json", 1],
  ["diff --kubeconfig @refused", 2],
  ["doctor --kubeconfig @refused", 1],
  ["history --kubeconfig @refused", 2],
  ["reconcile --kubeconfig @refused", 1],
  ["reconcile --kubeconfig @two-lines", 1],
  ["reconcile --kubeconfig @swapped-pair", 1],
  ["reconcile --kubeconfig @key-as-path", 2],
  ["reconcile --kubeconfig @bare-plugin", 2],
  ["reconcile --kubeconfig @password-in-server", 2],
  ["reconcile --kubeconfig @password-in-proxy", 1],
  ["serve --state-dir @state", 2, { WAKEGATE_SEALING_KEYS: token }],
  ["serve --state-dir @state", 2, { WAKEGATE_ADMIN_TOKENS: `${token},short` }],
  [`cluster list --url https://${address}`, 1, { WAKEGATE_TOKEN: token }],
  ["cluster list", 2, { WAKEGATE_TOKEN: token, WAKEGATE_URL: `https://ann:${token}@${address}` }],
  [`manifests --doorbell-url https://${address} --cluster-id a`, 2, { WAKEGATE_DOORBELL_SECRET: `${token} ?` }],
];

test.concurrent.for(COMMANDS)("%s prints no secret", { timeout: 180_000 }, async ([line, code, env], { expect }) => {
  const args = line.split(" ").map((word) => word.replace(/^@/, `${folder}/`));
  const result = await runCommand(args, { WAKEGATE_LOG_LEVEL: "debug", ...env });
  expect({ code: result.code, leaked: markers.foundIn(result) }, result.stderr).toEqual({ code, leaked: [] });
});
