import type { Command } from "commander";

export function register(program: Command): void {
  program.command("migrate").description("plan and check a move from ingress-nginx");
}
