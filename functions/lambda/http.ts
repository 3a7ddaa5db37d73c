import { handle } from "hono/aws-lambda";
import { createApp } from "../app.ts";
import { apiServicesFrom } from "../aws/services.ts";
import { lambdaServices } from "./services.ts";

/** The doorbell and the admin API, behind a function URL. */
export const handler = handle(createApp(apiServicesFrom(process.env, lambdaServices(process.env))));
