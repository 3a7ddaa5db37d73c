import type { HttpEntry } from "./http.ts";
import type { KeyPair } from "./key-pairs.ts";

export interface Certificate {
  /** `namespace/name` of its Secret. */
  source: string;
  keyPair: KeyPair;
}

/** Listeners that share a port have one protocol and different hostnames. */
export interface Listener {
  port: number;
  protocol: "HTTP" | "HTTPS";
  hostname: string;
  certificates: Certificate[];
  /** By the hostname that their route named, which sets precedence and may be wider than the listener's. */
  entries: Map<string, HttpEntry[]>;
}
