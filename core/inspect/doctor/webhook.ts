import { DOORBELL_WEBHOOK } from "../../common/names.ts";
import { WEBHOOKS } from "../../kube/builtin.ts";
import type { Connection } from "../../kube/http.ts";
import { get } from "../../kube/objects.ts";
import { checksOf } from "./checks.ts";
import { checkAuthority } from "./expiry.ts";
import type { Check } from "./schema.ts";

interface Configuration {
  webhooks?: { clientConfig: { url?: string; caBundle?: string }; failurePolicy?: string }[];
}

const { ok, failed } = checksOf("doorbell");

export const RENEW_DOORBELL =
  "Run `wakegate cluster rotate NAME --kubeconfig FILE --only doorbell`, or restart `wakegate serve --kubeconfig`.";

export async function checkWebhook(connection: Connection, now: number): Promise<Check[]> {
  const hooks = (await get<Configuration>(connection, WEBHOOKS, { name: DOORBELL_WEBHOOK }))?.webhooks ?? [];
  if (hooks.length === 0) {
    return [failed(`The webhook ${DOORBELL_WEBHOOK} is missing, so changes wait for the resync.`, RENEW_DOORBELL)];
  }
  // The rest of the URL is the secret.
  const origins = new Set(hooks.map(({ clientConfig }) => URL.parse(clientConfig.url ?? "")?.origin ?? "a Service"));
  const bundles = new Set(hooks.flatMap(({ clientConfig }) => clientConfig.caBundle ?? []));
  return [
    hooks.every(({ failurePolicy }) => failurePolicy === "Ignore")
      ? ok(`The webhook calls ${[...origins].join(" and ")}.`)
      : failed(
          "The webhook blocks users' writes whenever the doorbell is down.",
          `Set failurePolicy: Ignore on every webhook in ${DOORBELL_WEBHOOK}.`,
        ),
    ...[...bundles].map((bundle) =>
      checkAuthority("The CA in the doorbell's webhook", Buffer.from(bundle, "base64").toString(), now, RENEW_DOORBELL),
    ),
  ];
}
