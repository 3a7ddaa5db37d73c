declare module "dynalite" {
  import type { Server } from "node:http";

  export default function dynalite(options: { path?: string | undefined; createTableMs?: number }): Server;
}
