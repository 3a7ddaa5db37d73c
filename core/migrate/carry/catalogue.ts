import type { Outcome } from "./outcomes.ts";

/** What becomes of some ConfigMap keys, or of some `--flags`. The reference is generated from these. */
export interface SettingRow {
  readonly names: readonly string[];
  readonly outcome: Exclude<Outcome, "accepted">;
  /** Sentences in Markdown. */
  readonly text: string;
  /** Values that ask for nothing, where others are lost. An empty one never asks for anything. */
  readonly idle?: RegExp | undefined;
}

const OFF = /^(?:false|f|0|off)$/i;
const ON = /^(?:true|t|1)$/i;

const rowsOf =
  (outcome: SettingRow["outcome"]) =>
  (names: string, text: string, idle?: RegExp): SettingRow => ({
    names: names.trim().split(/\s+/),
    outcome,
    text,
    idle,
  });
const carried = rowsOf("carried");
const needless = rowsOf("needs nothing");
const lost = rowsOf("lost");
const guard = rowsOf("guard lost");

const ACCESS = [
  carried(
    `global-auth-url global-auth-method global-auth-signin global-auth-signin-redirect-param global-auth-snippet
    global-auth-response-headers global-auth-request-redirect global-auth-cache-key global-auth-cache-duration
    global-auth-always-set-cookie`,
    "In `ingress.globalAuth`.",
  ),
  carried("no-auth-locations", "In `ingress.noAuthLocations`."),
  carried(
    "whitelist-source-range denylist-source-range",
    "In `ingress.annotationDefaults`. An Ingress's own list takes its place.",
  ),
  carried(
    "block-cidrs",
    "In `policy.enforced.addresses.deny`. It now also holds where an Ingress has a list of its own, and on TCP and UDP ports.",
  ),
  carried("block-user-agents", "In `ingress.blockedUserAgents`."),
  carried("block-referers", "In `ingress.blockedReferers`."),
  carried(
    "allow-cross-namespace-resources",
    "Another namespace's `auth-tls-secret` is listed in `ingress.clientAuthorities`, and a `proxy-ssl-secret` gets a ReferenceGrant. Copy an `auth-secret`.",
  ),
  guard(
    "main-snippet http-snippet server-snippet location-snippet stream-snippet",
    "A snippet for the whole controller may guard access. Move what it does to the profile's `policy` or to the Ingresses.",
  ),
  guard("enable-modsecurity", "Wakegate has no web application firewall. Put one in front of it, or do without.", OFF),
  needless("enable-owasp-modsecurity-crs modsecurity-snippet", "It counts only with `enable-modsecurity`."),
  guard("plugins", "A Lua plugin may guard access, and Wakegate runs none."),
  guard("bind-address", "The proxy listens on all of its pod's addresses. Limit who reaches it with its Service."),
  lost(
    "allow-snippet-annotations",
    "Wakegate honours the snippets that it understands, within their namespace. To keep them out, use an admission policy.",
    ON,
  ),
  lost(
    "annotations-risk-level annotation-value-word-blocklist",
    "Wakegate refuses no Ingress for this, since no annotation becomes code. To keep the rule, use an admission policy.",
    /^critical$/i,
  ),
  lost("global-allowed-response-headers", "`custom-headers` may set any header."),
  guard(
    "--annotations-prefix",
    "Only `nginx.ingress.kubernetes.io` is read. Rename the annotations.",
    /^nginx\.ingress\.kubernetes\.io$/,
  ),
];

const CLIENTS = [
  carried(
    "use-forwarded-headers enable-real-ip forwarded-for-header proxy-real-ip-cidr use-proxy-protocol",
    "In `clientAddress`.",
  ),
  carried("compute-full-forwarded-for proxy-add-original-uri-header", "In `ingress.headers.request`."),
  carried("keep-alive client-header-timeout client-body-timeout", "In `timeouts`."),
  carried("large-client-header-buffers", "In `limits.requestHeadersKiB`, if it is above the default."),
  carried("enable-underscores-in-headers ignore-invalid-headers", "In `http.underscoreHeaders`."),
  lost("forwarded-host-header", "Backends get no X-Original-Forwarded-Host.", /^x-forwarded-host$/i),
  lost("generate-request-id", "A request without an X-Request-ID always gets one.", ON),
  needless(
    "forwarded-for-proxy-protocol-header proxy-protocol-header-timeout",
    "It tunes how nginx reads the PROXY protocol.",
  ),
  lost("limit-conn-zone-variable", "Limits count by the client's address.", /^\$(?:binary_)?remote_addr$/),
  carried("limit-req-status-code limit-conn-status-code", "In `ingress.limitStatus`."),
  lost(
    `global-rate-limit-memcached-host global-rate-limit-memcached-port global-rate-limit-memcached-connect-timeout
    global-rate-limit-memcached-max-idle-timeout global-rate-limit-memcached-pool-size global-rate-limit-status-code`,
    "Use a RoutePolicy's `rateLimit`.",
  ),
];

const TLS = [
  carried("hsts hsts-max-age hsts-include-subdomains hsts-preload", "In `ingress.hsts`."),
  carried("ssl-protocols ssl-ciphers ssl-ecdh-curve use-http2", "In `tls`, as far as the proxy has them."),
  carried("--default-ssl-certificate", "In `ingress.defaultCertificate`, or on the Gateway's HTTPS listener."),
  carried("http-redirect-code no-tls-redirect-locations", "In `ingress.httpsRedirect`."),
  carried("ssl-reject-handshake", "Without a default certificate, a handshake for an unknown host fails."),
  needless("--enable-ssl-passthrough --ssl-passthrough-proxy-port", "`ssl-passthrough` works without a flag."),
  needless(
    `ssl-dh-param ssl-session-cache ssl-session-cache-size ssl-session-tickets ssl-session-ticket-key
    ssl-session-timeout ssl-buffer-size proxy-ssl-location-only`,
    "It tunes nginx's TLS.",
  ),
  lost("ssl-early-data", "The proxy takes no early data.", OFF),
  lost("enable-ocsp", "The proxy staples no OCSP response.", OFF),
  lost("--enable-ssl-chain-completion", "Put the whole chain in each TLS Secret.", OFF),
];

const BACKENDS = [
  carried(
    `proxy-body-size proxy-connect-timeout proxy-read-timeout proxy-send-timeout proxy-buffer-size proxy-buffering
    ssl-redirect force-ssl-redirect preserve-trailing-slash proxy-cookie-domain proxy-cookie-path proxy-redirect-from
    proxy-redirect-to proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries retry-non-idempotent
    load-balance service-upstream limit-rate limit-rate-after custom-http-errors disable-proxy-intercept-errors`,
    "In `ingress.annotationDefaults`.",
  ),
  carried("add-headers proxy-set-headers hide-headers", "In `ingress.headers`."),
  carried("use-gzip enable-brotli", "In `policy.defaults.compression`."),
  carried("--default-backend-service", "In `ingress.defaultBackend`."),
  carried("--disable-svc-external-name", "In `allowExternalName`, if an Ingress has such a backend."),
  carried("--tcp-services-configmap --udp-services-configmap", "Each port becomes a Gateway's listener and a route."),
  lost(
    "gzip-types gzip-level gzip-min-length gzip-disable brotli-types brotli-level brotli-min-length",
    "The proxy compresses text of 128 bytes and more, at its own level.",
  ),
  lost("proxy-request-buffering", "Requests are streamed.", OFF),
  lost("proxy-http-version", "The proxy does not speak HTTP/1.0 to backends.", /^1\.1$/),
  lost("use-port-in-redirects relative-redirects", "Redirects are absolute, with the port that the client used.", OFF),
  lost("default-type", "A snippet's `return` needs a `default_type` of its own.", /^text\/html$/),
  lost("proxy-stream-timeout proxy-stream-responses", "TCP and UDP ports have the proxy's own timeouts."),
  lost("--enable-topology-aware-routing", "Use a RoutePolicy's `balancing`.", OFF),
  lost("--disable-catch-all", "An Ingress with a `defaultBackend` is served. Use an admission policy.", OFF),
  needless(
    "app-root upstream-hash-by upstream-hash-by-subset upstream-hash-by-subset-size",
    "ingress-nginx reads this only as an annotation.",
  ),
  carried(
    "server-tokens allow-backend-server-header",
    "Unless both are on, `ingress.headers.hide` has `Server`. The proxy never names itself.",
  ),
  needless(
    `client-header-buffer-size client-body-buffer-size proxy-buffers-number proxy-busy-buffers-size grpc-buffer-size-kb
    proxy-max-temp-file-size http2-max-field-size http2-max-header-size http2-max-requests http2-max-concurrent-streams
    keep-alive-requests upstream-keepalive-connections upstream-keepalive-time upstream-keepalive-timeout
    upstream-keepalive-requests proxy-stream-next-upstream proxy-stream-next-upstream-timeout
    proxy-stream-next-upstream-tries`,
    "It tunes nginx's buffers and connections.",
  ),
];

const TELEMETRY = [
  carried("disable-access-log disable-http-access-log skip-access-log-urls", "In `accessLog`."),
  carried("--enable-metrics", "In `metrics`. The metrics have other names."),
  lost(
    `log-format-upstream log-format-stream log-format-escape-json log-format-escape-none access-log-path
    http-access-log-path stream-access-log-path access-log-params enable-syslog syslog-host syslog-port
    disable-stream-access-log enable-auth-access-log enable-access-log-for-default-backend`,
    "Access logs are JSON on standard output. Choose their fields in the profile's `accessLog`.",
    OFF,
  ),
  lost("enable-opentelemetry enable-opentracing", "Name your collector in the profile's `tracing`.", OFF),
  needless(
    `opentelemetry-config opentelemetry-operation-name opentelemetry-trust-incoming-span otlp-collector-host
    otlp-collector-port otel-service-name otel-sampler otel-sampler-ratio otel-sampler-parent-based otel-max-queuesize
    otel-schedule-delay-millis otel-max-export-batch-size`,
    "It counts only with `enable-opentelemetry`.",
  ),
  lost("use-geoip use-geoip2", "The proxy has no GeoIP variables. A snippet that uses one closes its Ingress.", OFF),
  needless(
    `geoip2-autoreload-in-minutes --maxmind-mirror --maxmind-license-key --maxmind-edition-ids --maxmind-retries-count
    --maxmind-retries-timeout`,
    "It counts only with `use-geoip2`.",
  ),
  needless(
    `error-log-path error-log-level debug-connections nginx-status-ipv4-whitelist nginx-status-ipv6-whitelist
    --metrics-per-host --metrics-per-undefined-host --report-status-classes --time-buckets --length-buckets
    --size-buckets --bucket-factor --max-buckets --exclude-socket-metrics --monitor-max-batch-size --profiling
    --profiler-port --profiler-address --internal-logger-address --v --logtostderr --alsologtostderr --version`,
    "It is about ingress-nginx's own logs and metrics.",
  ),
];

const CONTROLLER = [
  carried(
    "--ingress-class --controller-class --ingress-class-by-name --watch-ingress-without-class",
    "In `ingress.adopt`.",
  ),
  carried("--watch-namespace --watch-namespace-selector", "In the `allowedRoutes` of a Gateway that the class shares."),
  carried("--configmap", "Each of its keys has its own outcome."),
  carried("--publish-service", "In `service`."),
  lost(
    "--publish-status-address --report-node-internal-ip-address",
    "After the takeover, Ingresses show the address of the proxy's Service.",
    OFF,
  ),
  lost("--update-status", "After the takeover, Wakegate writes each Ingress's address.", ON),
  needless(
    `--validating-webhook --validating-webhook-certificate --validating-webhook-key --disable-full-test --deep-inspect
    --enable-annotation-validation strict-validate-path-type`,
    "Wakegate tells of a wrong Ingress in an Event.",
  ),
  needless(
    `worker-processes worker-cpu-affinity worker-shutdown-timeout max-worker-connections max-worker-open-files
    enable-multi-accept enable-serial-reloads enable-aio-write reuse-port disable-ipv6 disable-ipv6-dns lua-shared-dicts
    map-hash-bucket-size server-name-hash-max-size server-name-hash-bucket-size proxy-headers-hash-max-size
    proxy-headers-hash-bucket-size variables-hash-bucket-size variables-hash-max-size`,
    "It tunes nginx's processes and tables.",
  ),
  needless(
    `--apiserver-host --certificate-authority --kubeconfig --sync-period --sync-rate-limit --election-id --election-ttl
    --disable-leader-election --update-status-on-shutdown --status-update-interval --disable-sync-events
    --dynamic-configuration-retries --health-check-path --health-check-timeout --healthz-port --healthz-host --http-port
    --https-port --default-server-port --status-port --stream-port --shutdown-grace-period --post-shutdown-grace-period`,
    "It is about how ingress-nginx's pods run.",
  ),
];

/** Under the reference's headings. */
export const SETTINGS: Readonly<Record<string, readonly SettingRow[]>> = {
  Access: ACCESS,
  Clients: CLIENTS,
  TLS,
  "Backends and responses": BACKENDS,
  "Logs, metrics and traces": TELEMETRY,
  "The controller": CONTROLLER,
};

const ROWS = new Map(
  Object.values(SETTINGS).flatMap((rows) => rows.flatMap((row) => row.names.map((name) => [name, row]))),
);
const MAY_GUARD = /auth|snippet|security|waf|owasp|lua|allow|deny|block|(?:white|black)-?list|source-range/i;

/** Another version or a fork may read a name that is not listed. */
export function rowOf(name: string): SettingRow {
  const unknown = "ingress-nginx 1.15 has no such setting.";
  return (
    ROWS.get(name) ??
    (MAY_GUARD.test(name)
      ? guard(name, `${unknown} If yours reads it, it may guard access.`, OFF)
      : lost(name, `${unknown} Check whether yours reads it.`))
  );
}
