import { type Annotations, flag } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

const SWITCHES = ["enable-modsecurity", "enable-owasp-core-rules"];
const STOCK_INCLUDE =
  /^Include\s+\/etc\/nginx\/(?:modsecurity\/modsecurity|owasp-modsecurity-crs\/nginx-modsecurity)\.conf$/;

/** Without a snippet that says so, nothing shows that it only detects: the controller's ConfigMap can make it block. */
export function checkModSecurity(annotations: Annotations): void {
  const [isEnabled, hasCoreRules] = SWITCHES.map((name) => annotations.guarding(name, flag));
  const snippet = annotations.text("modsecurity-snippet");
  const name = snippet ? "modsecurity-snippet" : isEnabled ? "enable-modsecurity" : "enable-owasp-core-rules";
  const engine = isEnabled === false || !(isEnabled || hasCoreRules || snippet) ? "off" : engineOf(snippet ?? "");
  if (engine === "detects") annotations.warn(name, "is ignored. ModSecurity only detects, and nothing is logged now.");
  else if (engine === "may block") annotations.refuse(name, `It may guard access. ${NO_FIREWALL}`);
  else {
    const written = [...SWITCHES, "modsecurity-snippet"].filter((each) => annotations.values.has(each));
    for (const each of written) annotations.note(each, "needs nothing. It leaves ModSecurity off.");
  }
}

function engineOf(snippet: string): "off" | "detects" | "may block" {
  // ingress-nginx puts the snippet between single quotes, so one of its own could start directives of nginx's.
  if (snippet.replace(/\\./gs, "").includes("'")) return "may block";
  // Whether a comment goes on after a backslash is not certain.
  if (/^[ \t]*#.*\\\r?\n/m.test(snippet)) return "may block";
  const lines = snippet
    .replace(/\\\r?\n/g, "")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => !line.startsWith("#") && !STOCK_INCLUDE.test(line));
  // A rule can switch the engine on with ctl:ruleEngine, and so can whatever is read from elsewhere.
  const modes = lines
    .filter((line) => /ruleEngine|\bInclude\s|SecRemoteRules/i.test(line))
    .map((line) => /^SecRuleEngine\s+(Off|DetectionOnly)$/i.exec(line)?.[1]?.toLowerCase());
  if (modes.length === 0 || modes.includes(undefined)) return "may block";
  return modes.at(-1) === "off" ? "off" : "detects";
}

const NO_FIREWALL = "The proxy has no web application firewall.";

export const MODSECURITY_ROWS: AnnotationRow[] = [
  {
    names: [...SWITCHES, "modsecurity-snippet"],
    support: "unsupported",
    effect: NO_FIREWALL,
    differs:
      "The Ingress **closes**, unless ModSecurity is off or the snippet says `SecRuleEngine DetectionOnly`, which warns.",
  },
  {
    names: ["modsecurity-transaction-id"],
    support: "unsupported",
    effect: "There is no log of ModSecurity's for it to appear in.",
    goesWith: ["enable-modsecurity"],
  },
];
