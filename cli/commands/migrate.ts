import type { Command } from "commander";
import { registerVerify } from "../verify/command.ts";

export function register(program: Command): void {
  const command = program.command("migrate").description("plan and check a move from ingress-nginx");
  registerVerify(command);
}
