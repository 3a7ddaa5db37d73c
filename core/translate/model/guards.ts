import type { Template } from "./templates.ts";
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
  /** The backend does not get the client's Authorization. */
  readonly hidesPassword?: true;
}

/** An answer that stands in for the judge's, if a text is what it should be. */
export interface Shortcut {
  readonly status: number;
  /** Without it, always. */
  readonly when?: { readonly text: Template; readonly equals?: Template; readonly isNegated?: true } | undefined;
}

export interface VerdictCache {
  readonly key: Template;
  /** By status, or under `any`. */
  readonly seconds: Readonly<Record<string, number>>;
}

/** What a judge is asked, in a request without a body, and what is done with its answer. */
export interface Question {
  /** With its query, up to the first variable. */
  readonly path: string;
  readonly pathRest?: Template | undefined;
  /** The default is GET. */
  readonly method?: string | undefined;
  /** In lower case. They replace the usual ones, and one that comes out empty is not sent. */
  readonly headers?: readonly { readonly name: string; readonly value: Template }[] | undefined;
  readonly omitsClientHeaders?: boolean | undefined;
  readonly timeoutMs?: number | undefined;
  readonly shortcuts?: readonly Shortcut[] | undefined;
  readonly cache?: VerdictCache | undefined;
  /** In lower case: copied from the answer to the request, in place of the client's own. */
  readonly returnedHeaders: readonly string[];
  /** The judge's cookies also go with errors. */
  readonly alwaysSetsCookies?: boolean | undefined;
  /** Where a 401 sends the client. */
  readonly signIn?: Template | undefined;
}

/** Asks a service, the judge, about each request. 2xx allows; 401 and 403 are returned. */
export interface AuthRequest extends Question {
  readonly kind: "auth-request";
  readonly upstream: Upstream;
  readonly host: string;
}

/** Guards of which a request needs to pass only one. They are tried in this order, and there are at least two. */
export interface AnyOf {
  readonly kind: "any-of";
  /** It has `allow`. */
  readonly addresses?: AddressGuard | undefined;
  readonly password?: BasicAuth | undefined;
  readonly judge?: AuthRequest | undefined;
}

/** A judge at a host that the proxy may serve itself, which is known only once every rule has its policies. */
export interface SoughtJudge {
  readonly question: Question;
  /** Its only variable is `host`. */
  readonly hostname: Template;
  /** Absent for the scheme of the request. */
  readonly isTls?: boolean | undefined;
  readonly port?: number | undefined;
  /** The class named it, so it may be any host. */
  readonly isOfClass: boolean;
  /** Passing one of these is enough too. */
  readonly alternatives?: Pick<AnyOf, "addresses" | "password"> | undefined;
}

/**
 * Answers 400 without a verified certificate, and 403 if its subject does not match. It tells of the certificate in
 * nginx's `ssl-client-*` headers.
 */
export interface ClientCertificate {
  readonly kind: "client-certificate";
  /** On an HTTPS listener whose `clients` has other authorities, nothing passes. With none, no certificate is valid. */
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

/**
 * A check that a request must pass. `closed` stands for one that cannot be made, and answers `status` or 500.
 * One that `seeks` a judge gives way to a check by that judge, if it is found.
 */
export type Guard =
  | ExternalAuth
  | AuthRequest
  | AnyOf
  | BasicAuth
  | ClientCertificate
  | AddressGuard
  | { readonly kind: "closed"; readonly status?: number | undefined; readonly seeks?: SoughtJudge };

export type OpenGuard = Exclude<Guard, { readonly kind: "closed" }>;
