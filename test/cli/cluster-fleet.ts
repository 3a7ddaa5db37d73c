import "reflect-metadata";
import { randomBytes } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as x509 from "@peculiar/x509";
import { afterAll, beforeAll, expect } from "vitest";
import { parse } from "yaml";
import { startServe } from "../../cli/serve/start.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { runCommand } from "../support/command.ts";
import { startTestControlPlane } from "../support/control-plane.ts";
import { newKey } from "../support/fleet.ts";
import { eventually, pathTo, QUICK, route } from "../support/passes.ts";

export const ADMIN_TOKEN = randomBytes(16).toString("hex");
export const READ_TOKEN = randomBytes(16).toString("hex");
export const WEBHOOK = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/wakegate-doorbell";
export const SYSTEM = "/api/v1/namespaces/wakegate-system";

const EC = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
// A JWT, an EKS token, a key as PEM or as PEM in base64, a doorbell's path, or a token of the admin API.
const CREDENTIAL = new RegExp(`eyJhbGci|k8s-aws-v1|PRIVATE KEY|LS0tLS1CRUdJTi|/doorbell/|${ADMIN_TOKEN}|${READ_TOKEN}`);

export const exists = (cluster, path) =>
  cluster.request("GET", path).then(
    ({ metadata }) => !metadata.deletionTimestamp,
    (error) => (error.status === 404 ? false : Promise.reject(error)),
  );

/** With a resync of a day, only the doorbell can make this pass. */
export async function expectNewRouteServed(cluster, name) {
  await cluster.apply(route("shop", name));
  await eventually(async () =>
    expect((await cluster.request("GET", pathTo("httproutes", "shop", name))).status?.parents).toHaveLength(1),
  );
}

/** A fleet's functions and some real API servers. No output of `run` may hold a credential or a stack trace. */
export function useFleet(size) {
  const fleet = {
    clusters: [],
    folder: "",
    serving: undefined,
    key: newKey(),
    async start(options = {}, keys = fleet.key) {
      await fleet.serving?.stop();
      fleet.serving = await startServe({
        stateDir: fleet.folder,
        apiPort: 0,
        env: { WAKEGATE_ADMIN_TOKENS: ADMIN_TOKEN, WAKEGATE_READ_TOKENS: READ_TOKEN, WAKEGATE_SEALING_KEYS: keys },
        settings: DEFAULT_SETTINGS,
        timing: QUICK,
        logger: createLogger("silent"),
        ...options,
      });
    },
    env: () => ({ WAKEGATE_URL: fleet.serving.apiUrl, WAKEGATE_TOKEN: ADMIN_TOKEN }),
    async run(line, env = {}) {
      const result = await runCommand(["cluster", ...line.split(" ")], { ...fleet.env(), ...env });
      expect(result.stdout + result.stderr).not.toMatch(CREDENTIAL);
      expect(result.stderr).not.toMatch(/\n\s+at /);
      return result;
    },
    async json(line, env = {}) {
      const { code, stdout, stderr } = await fleet.run(`${line} -o json`, env);
      expect(code, stderr).toBe(0);
      return { value: JSON.parse(stdout), stderr };
    },
    async file(name, text) {
      await writeFile(join(fleet.folder, name), text);
      return join(fleet.folder, name);
    },
  };
  beforeAll(async () => {
    fleet.folder = await mkdtemp(join(tmpdir(), "wakegate-fleet-"));
    await fleet.start();
    await Promise.all(
      Array.from({ length: size }, async () => fleet.clusters.push(await startTestControlPlane({ crds: "standard" }))),
    );
  });
  afterAll(async () => {
    await fleet.serving?.stop();
    await Promise.all([...fleet.clusters.map((cluster) => cluster.stop()), rm(fleet.folder, { recursive: true })]);
  });
  return fleet;
}

/** The administrator's certificate is also the authority that the test API server trusts for clients. */
export async function signClient(cluster, subject, publicKey) {
  const { user } = parse(await readFile(cluster.kubeconfigPath, "utf8")).users[0];
  const [der] = x509.PemConverter.decode(atob(user["client-key-data"]));
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: new x509.X509Certificate(atob(user["client-certificate-data"])).subjectName,
    // Five minutes early, as from Kubernetes' signer. An hour early, it would be due, and a worker would renew it mid-test.
    notBefore: new Date(Date.now() - 300_000),
    notAfter: new Date(Date.now() + 3_600_000),
    publicKey,
    signingKey: await crypto.subtle.importKey("pkcs8", der, EC, false, ["sign"]),
    signingAlgorithm: EC,
    extensions: [new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth])],
  });
  return certificate.toString("pem");
}

export async function clientPair(cluster, subject) {
  const keys = await crypto.subtle.generateKey(EC, true, ["sign", "verify"]);
  return {
    cert: await signClient(cluster, subject, keys.publicKey),
    key: x509.PemConverter.encode(await crypto.subtle.exportKey("pkcs8", keys.privateKey), "PRIVATE KEY"),
  };
}
