import type { AddressGuard } from "./addresses.ts";
import type { Guard, HttpEntry } from "./http.ts";
import type { KeyPair } from "./key-pairs.ts";
import type { StreamRoute } from "./streams.ts";

export interface Certificate {
  /** `namespace/name` of its Secret. */
  source: string;
  keyPair: KeyPair;
}

export interface ClientValidation {
  /** PEM certificates, at least one. */
  authorities: string;
  /** Whether a client without a valid certificate is refused. */
  required: boolean;
}

export interface Listener {
  port: number;
  protocol: "HTTP" | "HTTPS";
  hostname: string;
  certificates: Certificate[];
  clients?: ClientValidation | undefined;
  /** Every request passes these before it is matched. */
  guards: Guard[];
  /** By the hostname that their route named, which sets precedence and may be wider than the listener's. */
  entries: Map<string, HttpEntry[]>;
}

export interface TlsListener {
  port: number;
  protocol: "TLS";
  hostname: string;
  /** With none, connections pass through still encrypted. */
  certificates: Certificate[];
  /** By the hostname that the route named, like a listener's entries. */
  routes: Map<string, StreamRoute>;
  /** A client must pass all of these. */
  guards: AddressGuard[];
}

/** Takes all of its port's traffic. */
export interface PortListener {
  port: number;
  protocol: "TCP" | "UDP";
  route?: StreamRoute | undefined;
  /** A client must pass all of these. */
  guards: AddressGuard[];
}

/**
 * A TCP port holds HTTP listeners, or HTTPS and TLS listeners, or one TCP listener. A UDP port holds one listener.
 * Listeners that share a port have different hostnames.
 */
export type AnyListener = Listener | TlsListener | PortListener;

export function transportOf(protocol: string): "TCP" | "UDP" {
  return protocol === "UDP" ? "UDP" : "TCP";
}
