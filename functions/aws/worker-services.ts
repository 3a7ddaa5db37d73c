import { DEFAULT_TIMING } from "../../core/reconcile/context.ts";
import { storedAccessConnector } from "../fleet/connector.ts";
import { type Environment, keyringFrom, translateSettingsFrom } from "../services/environment.ts";
import type { Services, WorkerServices } from "../services/services.ts";
import type { Transport } from "../transport/transport.ts";
import { awsCredentialsFrom } from "./clients.ts";

export function workerServicesFrom(env: Environment, services: Services, transport: Transport): WorkerServices {
  const keyring = keyringFrom(env);
  const connect = storedAccessConnector({
    transport,
    keyring,
    awsCredentials: async () => awsCredentialsFrom(env),
    now: services.now,
  });
  return { ...services, settings: translateSettingsFrom(env), timing: DEFAULT_TIMING, connect, keyring };
}
