import type { UrlTemplate } from "./messages.ts";
import type { Upstream } from "./upstreams.ts";

export interface Cidr {
  readonly address: string;
  readonly length: number;
}

/** With `allow`, every other client is refused, so an empty list lets nobody in. `deny` wins over it. */
export interface AddressGuard {
  readonly kind: "addresses";
  readonly allow?: readonly Cidr[] | undefined;
  readonly deny?: readonly Cidr[] | undefined;
}

export interface BasicAuth {
  readonly kind: "basic-auth";
  /** At least one line, each `name:hash`. */
  readonly users: string;
  readonly realm?: string | undefined;
  /** In lower case. It tells the backend the user's name. */
  readonly userHeader?: string | undefined;
}

/** A bodiless GET with the client's headers, X-Original-URL and X-Original-Method. 2xx allows; 401 and 403 are returned. */
export interface AuthRequest {
  readonly kind: "auth-request";
  readonly upstream: Upstream;
  readonly host: string;
  /** With its query. */
  readonly path: string;
  /** In lower case: copied from the answer to the request, in place of the client's own. */
  readonly returnedHeaders: readonly string[];
  /** Where a 401 sends the client. */
  readonly signIn?: UrlTemplate | undefined;
}

/**
 * Answers 400 without a verified certificate, and 403 if its subject does not match. It tells of the certificate in
 * nginx's `ssl-client-*` headers.
 */
export interface ClientCertificate {
  readonly kind: "client-certificate";
  /** On an HTTPS listener whose `clients` has other authorities, nothing passes. */
  readonly authorities: string;
  /**
   * Who passes beside those with a verified certificate: clients without one (`optional`), also those with one from any
   * authority (`optional_no_ca`), or all, as if they had none (`off`).
   */
  readonly leniency?: "optional" | "optional_no_ca" | "off" | undefined;
  /** Whether the headers hold the whole certificate. */
  readonly isPassedOn?: boolean | undefined;
  /** The URL that a client is sent to in place of the 400. */
  readonly errorPage?: string | undefined;
  /** Searched for in the subject, as RFC 2253 writes it. */
  readonly subject?: string | undefined;
}

export interface ExternalAuth {
  readonly kind: "external-auth";
  readonly protocol: "http" | "grpc";
  readonly upstream: Upstream;
  readonly pathPrefix: string;
  /** In lower case. With none, a gRPC service gets all, and an HTTP service only Host and Authorization. */
  readonly sentHeaders: readonly string[];
  /** In lower case: what is copied from an HTTP service's answer to the request. With none, all are. */
  readonly returnedHeaders: readonly string[];
  /** Zero leaves the body out. */
  readonly maxBodyBytes: number;
}

/** A check that a request must pass. `closed` stands for one that cannot be made, and answers `status` or 500. */
export type Guard =
  | ExternalAuth
  | AuthRequest
  | BasicAuth
  | ClientCertificate
  | AddressGuard
  | { readonly kind: "closed"; readonly status?: number | undefined };

export type OpenGuard = Exclude<Guard, { readonly kind: "closed" }>;
