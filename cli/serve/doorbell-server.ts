import { doorbellIdentity, forgetDoorbellIdentity } from "../../core/store/doorbell-identity.ts";
import { type Keyring, SealingError } from "../../core/store/sealing.ts";
import type { Table } from "../../core/store/table.ts";
import { type KeyPair, selfSigned } from "../../infra/certificates.ts";
import { withoutSlash } from "../input/urls.ts";
import { UsageError } from "../terminal/errors.ts";
import { type HttpServer, startHttpServer } from "./http-server.ts";

export interface DoorbellOptions {
  host?: string | undefined;
  port?: number | undefined;
  /** The address at which API servers reach this process. */
  doorbellUrl?: string | undefined;
  /** Every webhook trusts the stored certificate, so a mistyped key alone must not replace it. */
  sealingKeyLost?: boolean | undefined;
}

export interface DoorbellServer extends HttpServer {
  /** The server's own certificate, for API servers to trust. */
  ca: string;
}

/** A TLS port with a certificate that Wakegate makes. Without a sealing key to store it under, it lasts for this run. */
export async function startDoorbellServer(
  table: Table,
  keyring: Keyring,
  { host = "127.0.0.1", port = 0, doorbellUrl, sealingKeyLost }: DoorbellOptions,
): Promise<DoorbellServer> {
  if (!doorbellUrl && (host === "0.0.0.0" || host === "::")) {
    throw new UsageError(
      `with --host ${host}, give --doorbell-url: the address at which API servers reach this machine`,
    );
  }
  const publicHost = doorbellUrl ? new URL(doorbellUrl).hostname.replace(/^\[|\]$/g, "") : host;
  const create = (): Promise<KeyPair> => selfSigned([publicHost]);
  const stored = (): Promise<KeyPair> => doorbellIdentity(table, keyring, publicHost, create);
  async function replaceLost(cause: unknown): Promise<KeyPair> {
    if (!(cause instanceof SealingError)) throw cause;
    if (!sealingKeyLost) {
      const remedy = "Put that key back. If it is lost, start with --sealing-key-lost, and rotate every cluster";
      throw new SealingError(`cannot open the doorbell's certificate: ${cause.message}. ${remedy}`);
    }
    await forgetDoorbellIdentity(table, publicHost);
    return stored();
  }
  const identity = await (keyring.isEmpty ? create() : stored().catch(replaceLost));
  const server = await startHttpServer(host, port, identity);
  return { ...server, url: withoutSlash(doorbellUrl ?? server.url), ca: identity.cert };
}
