import "reflect-metadata";
import { Pkcs10CertificateRequest } from "@peculiar/x509";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { requestCertificate } from "../../../cli/install/certificate.ts";
import { install } from "../../../cli/install/install.ts";
import { pinRequest } from "../../../cli/install/renewal.ts";
import { removeInstalled } from "../../../cli/install/uninstall.ts";
import { connect } from "../../../cli/options/connect.ts";
import { createLogger } from "../../../cli/terminal/logger.ts";
import { TOKEN_SECRET } from "../../../core/common/names.ts";
import { clusterIdOf } from "../../../core/kube/discovery.ts";
import { send } from "../../../core/kube/http.ts";
import { sleep } from "../../../core/kube/sleep.ts";
import { addCluster, getCluster, updateCluster } from "../../../core/store/clusters.ts";
import { Keyring } from "../../../core/store/sealing.ts";
import { clusterInfo } from "../../../functions/api/cluster-info.ts";
import { openAccess, sealAccess } from "../../../functions/fleet/access.ts";
import { checkCredentials } from "../../../functions/fleet/check-credentials.ts";
import { storedAccessConnector } from "../../../functions/fleet/connector.ts";
import { CERTIFICATE_RENEWAL, requestToken, signRequest } from "../../../functions/fleet/issuing.ts";
import { claimsOf } from "../../../functions/fleet/lifetime.ts";
import { schedule } from "../../../functions/schedule.ts";
import { nodeConnection } from "../../../functions/transport/node-connection.ts";
import { work } from "../../../functions/worker.ts";
import { certificateRenewal, tokenRenewal } from "../../../infra/manifests/renewal.ts";
import { exists, SYSTEM, signClient } from "../../cli/cluster-fleet.ts";
import { newKey, startMember } from "../../support/fleet.ts";
import { eventually, observed } from "../../support/passes.ts";
import { useStore } from "../../support/store.ts";

const REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const MINUTE = 60_000;
const store = useStore();
const keyring = new Keyring([newKey()]);
let member, admin, id, services, aheadMs;

const sealed = (auth) => sealAccess(keyring, id, { server: member.server, ca: member.ca, auth });
const record = () => getCluster(services.table, id);
const storedAuth = async () => openAccess(keyring, id, (await record()).access).auth;
const asWakegate = async () => services.connect(await record());
const register = (access) =>
  addCluster(services.table, { id, name: "east", resyncSeconds: 30, paused: true, access }, 0);

/** One tick of the schedule, `minutes` from now, and the jobs that it queues. Gives their number. */
async function tick(minutes) {
  aheadMs = minutes * MINUTE;
  const messages = [];
  await schedule({ ...services, queue: { send: async (sent) => messages.push(...sent) } }, { from: 0, to: 0 });
  for (const { job } of messages) await work(services, job);
  return messages.length;
}

/** A credential's times are in seconds, and a new one must outlast it. */
const nextSecond = () => sleep(1001 - (Date.now() % 1000));

/** An API server takes a moment to load a role or a policy. */
const untilRefused = (attempt, cause) => eventually(() => expect(attempt()).rejects.toThrow(cause));

beforeAll(async () => {
  member = await startMember();
  admin = (await connect({ kubeconfig: member.kubeconfigPath })).connection;
  id = await clusterIdOf(admin);
});
beforeEach(async () => {
  aheadMs = 0;
  const now = () => Date.now() + aheadMs;
  const connector = storedAccessConnector({ transport: nodeConnection, keyring, now });
  services = { table: await store.newTable(), keyring, now, connect: connector, logger: createLogger("silent") };
});
afterAll(() => member.stop());

describe("a token", () => {
  const boundToken = async (seconds = 3600) => {
    const { token } = await requestToken(admin, seconds, TOKEN_SECRET);
    await nextSecond();
    return { kind: "token", token };
  };

  test("is renewed halfway through its life, for as long again and bound as before, also while paused", async () => {
    const old = await boundToken();
    await register(sealed(old));
    expect(await tick(29)).toBe(0);
    expect(checkCredentials(keyring, await record(), Date.now())[0]).toMatchObject({ status: "ok" });
    expect(await tick(31)).toBe(1);
    const { iat, exp, "kubernetes.io": bound } = claimsOf((await storedAuth()).token);
    expect([exp > claimsOf(old.token).exp, exp - iat, bound.secret.name]).toEqual([true, 3600, TOKEN_SECRET]);
    expect(await clusterIdOf(await asWakegate())).toBe(id);
    expect((await clusterInfo(services, await record())).renewal).toEqual({
      expiresAt: new Date(exp * 1000).toISOString(),
    });
  });

  test("that an earlier release stored is looked at once, and renewed when it is due", async () => {
    const old = await boundToken();
    await register({ ...sealed(old), renewal: undefined });
    expect([await tick(0), await tick(1), await storedAuth()]).toEqual([1, 0, old]);
    await tick(31);
    expect(await storedAuth()).not.toEqual(old);
  });

  test("that was rotated during its renewal stays", async () => {
    const rotated = await boundToken(7200);
    await register(sealed(await boundToken()));
    const { connect: direct } = services;
    services.connect = (cluster) => {
      const connection = direct(cluster);
      const rotate = () => updateCluster(services.table, id, () => ({ access: sealed(rotated) }));
      return { ...connection, fetch: (...request) => rotate().then(() => connection.fetch(...request)) };
    };
    expect([await tick(31), await storedAuth()]).toEqual([1, rotated]);
  });

  test("gets no other that a rotation would fail to revoke", async () => {
    await register(sealed(await boundToken()));
    const wakegate = await asWakegate();
    const labels = { "app.kubernetes.io/managed-by": "wakegate" };
    const create = (name) =>
      send(wakegate, { method: "POST", path: `${SYSTEM}/secrets`, body: { metadata: { name, labels } } });
    await create("wakegate-token-wakegate");
    await untilRefused(() => requestToken(wakegate, 3600), "must be bound");
    await expect(requestToken(wakegate, 3600, "wakegate-token-wakegate")).rejects.toThrow("must be bound");
    await expect(create("wakegate-token-0123abcd")).rejects.toThrow("name of a token Secret");
  });

  test("stays under manifests that do not allow it, which status and doctor tell, and is renewed once they do", async () => {
    const old = await boundToken();
    await register(sealed(old));
    await removeInstalled(admin, tokenRenewal().toReversed());
    await untilRefused(async () => requestToken(await asWakegate(), 3600, TOKEN_SECRET), "403");
    expect([await tick(31), await tick(32), await storedAuth()]).toEqual([1, 0, old]);
    expect((await clusterInfo(services, await record())).renewal.error).toContain("wakegate cluster upgrade");
    expect(checkCredentials(keyring, await record(), services.now())[0]).toMatchObject({
      status: "warning",
      message: expect.stringContaining("cannot be renewed"),
    });

    await install(admin, tokenRenewal());
    await eventually(async () => requestToken(await asWakegate(), 3600, TOKEN_SECRET));
    await tick(35);
    expect(await storedAuth()).not.toEqual(old);
    expect((await record()).access.renewal.error).toBeUndefined();
  });
});

describe("a certificate", () => {
  /** Stands for the controller manager's signer, for one request. */
  async function signed(asking) {
    const approved = await eventually(async () => {
      const [item] = (await member.request("GET", REQUESTS)).items;
      expect(item?.status.conditions).toMatchObject([{ type: "Approved" }]);
      return item;
    });
    const { subjectName, publicKey } = new Pkcs10CertificateRequest(atob(approved.spec.request));
    const certificate = btoa(await signClient(member, subjectName, publicKey));
    await member.request("PATCH", `${REQUESTS}/${approved.metadata.name}/status`, { status: { certificate } });
    return asking;
  }

  test("gets no right to be renewed in a cluster without admission policies", async () => {
    const without = observed(admin, [], ({ path }, send) =>
      path === "/apis/admissionregistration.k8s.io/v1" ? Response.json({ resources: [] }) : send(),
    );
    expect(await pinRequest(without, btoa("request"))).toBe(false);
    expect(await exists(member, `/apis/rbac.authorization.k8s.io/v1/clusterroles/${CERTIFICATE_RENEWAL}`)).toBe(false);
  });

  test("is signed again from the one request that the cluster allows", async () => {
    const { cert, key, request } = await signed(requestCertificate(admin));
    const other = await signed(requestCertificate(admin));
    await register(sealed({ kind: "certificate", cert, key }));
    expect([await tick(1), await tick(30)]).toEqual([0, 1]);
    expect((await record()).access.renewal.error).toContain("had the cluster sign");

    await install(admin, certificateRenewal(request));
    const wakegate = await asWakegate();
    const spec = { request: other.request, signerName: "kubernetes.io/kube-apiserver-client", usages: ["client auth"] };
    const body = { metadata: { name: "foreign" }, spec };
    await untilRefused(
      () => send(wakegate, { method: "POST", path: REQUESTS, query: { dryRun: "All" }, body }),
      "only for its own",
    );
    await expect(signRequest(wakegate, other.request)).rejects.toThrow("only for its own");
    await member.request("POST", REQUESTS, body);
    const approval = { spec: { request }, status: { conditions: [{ type: "Approved", status: "True" }] } };
    const patch = { method: "PATCH", contentType: "application/merge-patch+json", body: approval };
    await expect(send(wakegate, { ...patch, path: `${REQUESTS}/foreign/approval` })).rejects.toThrow(
      "only for its own",
    );
    await member.request("DELETE", `${REQUESTS}/foreign`);

    await nextSecond();
    await signed(tick(35));
    const renewed = await storedAuth();
    expect([renewed.key, renewed.cert === cert, (await record()).access.renewal.error]).toEqual([
      key,
      false,
      undefined,
    ]);
    expect(await clusterIdOf(await asWakegate())).toBe(id);
    expect((await member.request("GET", REQUESTS)).items).toEqual([]);
  });
});
