import { Buffer } from "node:buffer";
import { gunzipSync, gzipSync } from "node:zlib";
import { FIELD_MANAGER, MANAGED_BY, MANAGED_BY_LABEL, SYSTEM_NAMESPACE } from "../../core/common/names.ts";
import { SECRETS } from "../../core/kube/builtin.ts";
import { describeError } from "../../core/kube/errors.ts";
import { apply, get } from "../../core/kube/objects.ts";
import type { PassContext } from "../../core/reconcile/context.ts";
import { AGENT_LABELS } from "./installation.ts";

/** A text that outlives the process, kept in the cluster. It holds no secret, and is saved only when it changes. */
export interface Memory {
  load(): Promise<string | undefined>;
  save(text: string): Promise<void>;
}

const KEY = "json.gz";

/** Nothing unless it is whole, since a memory that someone has spoiled must not stop every run. */
function unpack(data: string | undefined): string | undefined {
  try {
    const text = gunzipSync(Buffer.from(data ?? "", "base64")).toString();
    JSON.parse(text);
    return text;
  } catch {
    return undefined;
  }
}

/**
 * JSON in a Secret of Wakegate's namespace, since the role may write no ConfigMap. The Secret lacks the controller's
 * label, so passes leave it alone. A save that fails is logged, and tried again by the next.
 */
export async function openMemory(
  { connection, logger }: Pick<PassContext, "connection" | "logger">,
  name: string,
): Promise<Memory> {
  const metadata = { namespace: SYSTEM_NAMESPACE, name, labels: { [MANAGED_BY_LABEL]: MANAGED_BY, ...AGENT_LABELS } };
  let stored = unpack((await get<{ data?: Record<string, string> }>(connection, SECRETS, metadata))?.data?.[KEY]);
  let saving = Promise.resolve();

  async function write(text: string): Promise<void> {
    if (text === stored) return;
    const secret = { apiVersion: "v1", kind: "Secret", metadata, data: { [KEY]: gzipSync(text).toString("base64") } };
    try {
      await apply(connection, SECRETS, secret, { fieldManager: FIELD_MANAGER });
      stored = text;
    } catch (error) {
      logger.warn({ secret: name, error: describeError(error) }, "could not save the agent's state");
    }
  }

  return {
    load: (): Promise<string | undefined> => Promise.resolve(stored),
    save(text: string): Promise<void> {
      saving = saving.then(() => write(text));
      return saving;
    },
  };
}
