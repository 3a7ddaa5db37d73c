import type { Command } from "commander";
import { addPlanning } from "../migrate/plan.ts";
import { registerVerify } from "../verify/command.ts";

export function register(program: Command): void {
  const command = program
    .command("migrate")
    .description(
      "judge each Ingress of ingress-nginx, and print the manifests that carry its controller's settings over",
    );
  registerVerify(addPlanning(command));
}
