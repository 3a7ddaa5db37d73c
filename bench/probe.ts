// Times any Gateway API implementation from outside, on the cluster that KUBECONFIG names. It prints JSON.
import { Command, Option } from "commander";
import * as z from "zod";
import { connect } from "../cli/options/connect.ts";
import { parsedBy } from "../cli/options/parsed-by.ts";
import { describeError } from "../core/kube/errors.ts";
import { runScenarios, type Scale } from "./probe-scenarios.ts";
import { Site, type SiteOptions } from "./probe-site.ts";

const count = parsedBy(z.coerce.number("It must be a number.").int().min(1));

const options = new Command("npm run probe --")
  .description("create routes in a new namespace, time how soon a Gateway serves them, and delete the namespace")
  .addOption(new Option("--kubeconfig <file>", "the cluster").env("KUBECONFIG").makeOptionMandatory())
  .option("--class <name>", "the GatewayClass", "wakegate")
  .option("--address <address>", "where the Gateway is reached (default: the first in its status)")
  .option("--port <port>", "the listener's port", count, 80)
  .option("--image <image>", "the backends' image, with sh and httpd", "busybox:1.37")
  .option("--routes <count>", "how many routes to create at once", count, 1_000)
  .option("--samples <count>", "how many single changes to time", count, 20)
  .option("--patience <seconds>", "how long any one thing may take", count, 900)
  .parse()
  .opts<Scale & SiteOptions & { kubeconfig: string }>();

try {
  await using site = new Site((await connect(options)).connection, options);
  console.log(JSON.stringify(await runScenarios(site, options)));
} catch (error) {
  console.error(`probe: ${describeError(error instanceof SuppressedError ? error.suppressed : error)}`);
  process.exitCode = 1;
}
