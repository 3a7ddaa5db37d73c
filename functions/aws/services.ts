import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import * as z from "zod";
import { type Environment, keyringFrom, setting, tokensFrom, translateSettingsFrom } from "../services/environment.ts";
import { loggerFrom, type WriteLine } from "../services/json-logger.ts";
import type { Queue } from "../services/queue.ts";
import type { ApiServices, Services } from "../services/services.ts";
import { clientConfigFrom } from "./clients.ts";

export function servicesFrom(env: Environment, queue: Queue, write: WriteLine): Services {
  const client = new DynamoDBClient(clientConfigFrom(env, "WAKEGATE_DYNAMODB_ENDPOINT"));
  const table = { client, name: setting(env, "WAKEGATE_TABLE", z.string()) };
  return { table, queue, logger: loggerFrom(env, write), now: Date.now };
}

export function apiServicesFrom(env: Environment, services: Services): ApiServices {
  return { ...services, keyring: keyringFrom(env), tokens: tokensFrom(env), ...translateSettingsFrom(env) };
}
