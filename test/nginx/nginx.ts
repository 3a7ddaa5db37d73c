import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, vi } from "vitest";
import { startChild } from "../../infra/local/child.ts";
import { loopbackAddress } from "../support/backends.ts";
import { exchange, message } from "../support/raw-http.ts";

export const NGINX = process.env.WAKEGATE_NGINX_PATH ?? "/usr/sbin/nginx";
/** ingress-nginx has this module built in. Debian has it in libnginx-mod-http-headers-more-filter. */
const HEADERS_MORE =
  process.env.WAKEGATE_HEADERS_MORE_PATH ?? "/usr/lib/nginx/modules/ngx_http_headers_more_filter_module.so";
const PORT = 8080;

/** The headers that ingress-nginx 1.15 gives a backend, with its ConfigMap empty. It maps port 8080 here to 80. */
const HEADERS = {
  Host: "$best_host",
  Upgrade: "$http_upgrade",
  Connection: "$connection_upgrade",
  "X-Request-ID": "$kept_request_id",
  "X-Real-IP": "$remote_addr",
  "X-Forwarded-For": "$remote_addr",
  "X-Forwarded-Host": "$best_host",
  "X-Forwarded-Port": "80",
  "X-Forwarded-Proto": "$scheme",
  "X-Forwarded-Scheme": "$scheme",
  "X-Scheme": "$scheme",
  "X-Original-Forwarded-For": "$http_x_forwarded_for",
  "X-Original-Forwarded-Host": "$http_x_forwarded_host",
  Proxy: '""',
  "ssl-client-verify": "$ssl_client_verify",
};

export const HEADER_DIRECTIVES = Object.entries(HEADERS)
  .map(([name, value]) => `proxy_set_header ${name} ${value};`)
  .join("\n");

/** A Prefix path is two locations there. */
function locations([path, address]) {
  const matches = path === "/" ? ["/"] : [`${path}/`, `= ${path}`];
  return matches.map((match) => `location ${match} { proxy_pass http://${address}:8080; }`).join("\n");
}

function configuration(listen: string, hosts) {
  const servers = Object.entries(hosts).map(
    ([host, paths]) => `server {
      listen ${listen} ${host === "_" ? "default_server" : ""};
      server_name ${host};
      ${Object.entries(paths).map(locations).join("\n")}
    }`,
  );
  return servers.join("\n");
}

/** A whole configuration around what belongs in `http`. */
function withDefaults(servers: string) {
  return `load_module ${HEADERS_MORE}; daemon off; pid nginx.pid; error_log stderr crit; events {}
    http {
      ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`).join(" ")}
      access_log off; server_tokens off; server_names_hash_max_size 65536; port_in_redirect off;
      client_header_buffer_size 1k; large_client_header_buffers 4 8k; client_body_buffer_size 8k;
      client_max_body_size 1m; underscores_in_headers off; ignore_invalid_headers on;
      proxy_http_version 1.1; proxy_buffering off; proxy_buffer_size 4k; proxy_request_buffering on; proxy_redirect off;
      map $http_upgrade $connection_upgrade { default upgrade; "" ""; }
      map $http_x_request_id $kept_request_id { default $http_x_request_id; "" $request_id; }
      map $http_host $best_host { default $http_host; "" $host; }
      ${HEADER_DIRECTIVES}
      ${servers}
    }`;
}

/** Runs nginx until the file's tests end. `hosts` has a backend's address by host and path, and `_` is any host. */
export function startNginx(hosts: Record<string, Record<string, string>>) {
  return runNginx((listen) => configuration(listen, hosts));
}

/** Runs the servers that `serversOn` writes for an address and port. `files` are put beside the configuration. */
export async function runNginx(serversOn: (listen: string) => string, files: Record<string, string> = {}) {
  const target = { host: loopbackAddress(), port: PORT };
  const cwd = await mkdtemp(join(tmpdir(), "wakegate-nginx-"));
  // Under root, its workers run as another user.
  await chmod(cwd, 0o755);
  const all = { ...files, "nginx.conf": withDefaults(serversOn(`${target.host}:${PORT}`)) };
  for (const [name, text] of Object.entries(all)) await writeFile(join(cwd, name), text);
  const child = startChild(NGINX, ["-p", cwd, "-e", "stderr", "-c", "nginx.conf"], { cwd, env: {} });
  afterAll(() => child.stop().then(() => rm(cwd, { recursive: true })));
  await vi
    .waitFor(() => exchange(target, message("GET / HTTP/1.0")), { timeout: 20_000 })
    .catch((cause) => {
      const advice = "Install them, or set WAKEGATE_NGINX_PATH and WAKEGATE_HEADERS_MORE_PATH.";
      throw new Error(`${NGINX} did not start with ${HEADERS_MORE}. ${advice}`, { cause });
    });
  return target;
}
