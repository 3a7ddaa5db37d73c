import { CURVES, selectCiphers } from "../../translate/index.ts";
import type { Draft } from "./draft.ts";

const VERSIONS = new Map([
  ["tlsv1", "1.0"],
  ["tlsv1.1", "1.1"],
  ["tlsv1.2", "1.2"],
  ["tlsv1.3", "1.3"],
]);
const CURVE_NAMES = new Map([
  ...CURVES.map((name) => [name.toLowerCase(), name] as const),
  ["prime256v1", "P-256"],
  ["secp256r1", "P-256"],
  ["secp384r1", "P-384"],
  ["secp521r1", "P-521"],
]);

export function carryTls(draft: Draft): void {
  carryVersions(draft);
  const list = draft.text("ssl-ciphers");
  if (list) carryChoice(draft, "ssl-ciphers", "ciphers", selectCiphers(list));
  if ((draft.text("ssl-ecdh-curve") ?? "auto") !== "auto") {
    const curves = draft.list("ssl-ecdh-curve", ":").flatMap((name) => CURVE_NAMES.get(name.toLowerCase()) ?? []);
    carryChoice(draft, "ssl-ecdh-curve", "curves", [...new Set(curves)]);
  }
  if (!draft.isOn("use-http2", true)) draft.carry("use-http2", { tls: { alpn: ["http/1.1"] } });
  const status = draft.number("http-redirect-code");
  draft.carry("http-redirect-code", { ingress: { httpsRedirect: { status } } });
  const exceptPaths = draft.list("no-tls-redirect-locations").filter((path) => path.startsWith("/"));
  draft.carry("no-tls-redirect-locations", { ingress: { httpsRedirect: { exceptPaths } } });
}

/** The proxy takes a range, so it gets the newest run of versions without a gap. */
function carryVersions(draft: Draft): void {
  if (!draft.text("ssl-protocols")) return;
  const named = draft.list("ssl-protocols", /\s+/).map((name) => VERSIONS.get(name.toLowerCase()));
  const all = [...VERSIONS.values()];
  const newest = all.findLastIndex((version) => named.includes(version));
  const oldest = all.findLastIndex((version, at) => at < newest && !named.includes(version)) + 1;
  if (newest < 0) draft.tell("ssl-protocols", "lost", "It names no version of TLS.");
  else draft.carry("ssl-protocols", { tls: { minVersion: all[oldest], maxVersion: all[newest] } });
  if (all.slice(0, oldest).some((version) => named.includes(version))) {
    draft.tell("ssl-protocols", "lost", `Versions before ${all[oldest]} are off, since the list has a gap.`);
  }
}

function carryChoice(draft: Draft, name: string, field: string, chosen: readonly string[]): void {
  if (chosen.length > 0) draft.carry(name, { tls: { [field]: chosen } });
  else draft.tell(name, "lost", "The proxy has none of these, and keeps its own.");
}
