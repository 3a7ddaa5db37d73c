import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";

/** A check holds up a worker of the proxy. At these bounds it takes about a quarter of a second. */
const MAX_BCRYPT_COST = 12;
const MAX_ROUNDS = 100_000;

const PLAIN = "{PLAIN}";
const BCRYPT = /^\$2[aby]\$(0[4-9]|[1-3]\d)\$[./A-Za-z\d]{53}$/;
const SHA_CRYPT =
  /^\$(?:5(?=.*\$[^$]{43}$)|6(?=.*\$[^$]{86}$))\$(?:rounds=([1-9]\d{3,})\$)?(?!rounds=)[\w./+=-]{0,16}\$[./A-Za-z\d]+$/;
/** These have a fixed cost: MD5 crypt, DES crypt, and SHA-1 without and with a salt. */
const OTHER_HASHES = [
  /^\$(?:apr)?1\$[!-#%-~]{0,8}\$[./A-Za-z\d]{22}$/,
  /^[./A-Za-z\d]{13}$/,
  /^\{SHA\}[A-Za-z\d+/]{27}=$/,
  /^\{SSHA\}[A-Za-z\d+/]{27,128}={0,2}$/,
];

export interface Htpasswd {
  /** Each is `name:hash`, and no name comes twice. */
  users: string[];
  /** Neither names nor hashes are told, since whoever reads a message may not be allowed to read the Secret. */
  unusable: { line: number; why: string }[];
}

/** Of two lines for one name the first counts, as in Apache and nginx. */
export function readHtpasswd(text: string): Htpasswd {
  const file: Htpasswd = { users: [], unusable: [] };
  const names = new Set<string>();
  for (const [index, line] of text
    .toWellFormed()
    .split(/\r\n?|\n/)
    .entries()) {
    if (/^\s*(?:#|$)/.test(line)) continue;
    const [, name, secret = ""] = /^([^:\p{Cc}]+):([^:]*)/u.exec(line.trimStart()) ?? [];
    if (name && names.has(name)) continue;
    if (name) names.add(name);
    // This is how a user is locked out on purpose.
    if (/^[!*]/.test(secret)) continue;
    const hash = secret.startsWith(PLAIN) ? hashed(secret.slice(PLAIN.length)) : secret.trim();
    const why = name ? whyUnusable(hash) : "is not of the form name:hash";
    if (why) file.unusable.push({ line: index + 1, why });
    else file.users.push(`${name}:${hash}`);
  }
  return file;
}

function hashed(password: string): string {
  return `{SHA}${createHash("sha1").update(Buffer.from(password)).digest("base64")}`;
}

function whyUnusable(hash: string): string | undefined {
  const [bcrypt, shaCrypt] = [BCRYPT.exec(hash), SHA_CRYPT.exec(hash)];
  if (Number(bcrypt?.[1]) > MAX_BCRYPT_COST) {
    return `has a bcrypt cost above ${MAX_BCRYPT_COST}, which would hold up the proxy (use htpasswd -B -C 10)`;
  }
  if (Number(shaCrypt?.[1]) > MAX_ROUNDS) {
    return `has more than ${MAX_ROUNDS} rounds, which would hold up the proxy (use htpasswd -B)`;
  }
  if (bcrypt || shaCrypt || OTHER_HASHES.some((form) => form.test(hash))) return undefined;
  return "has no whole password hash of a known kind (use htpasswd -B)";
}

/** A sentence about the first of them. */
export function unusableText([first, ...rest]: Htpasswd["unusable"], unit = "Line"): string | undefined {
  const others = rest.length > 0 ? `, and ${rest.length} more cannot be used either` : "";
  return first && `${unit} ${first.line} ${first.why}${others}.`;
}
