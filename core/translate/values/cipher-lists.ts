import { CIPHERS } from "../profile/tls.ts";

export type Cipher = (typeof CIPHERS)[number];

const bitsOf = (cipher: Cipher): number => (cipher.includes("AES128") ? 128 : 256);
const isGcm = (cipher: Cipher): boolean => cipher.includes("GCM");
const isCbc = (cipher: Cipher): boolean => cipher.endsWith("-SHA");
const isEphemeral = (cipher: Cipher): boolean => cipher.startsWith("ECDHE");
const isEcdsa = (cipher: Cipher): boolean => cipher.includes("ECDSA");

/** As OpenSSL orders them: forward secrecy, then authenticated encryption, then the longer key. */
const BY_PREFERENCE = CIPHERS.toSorted(
  (a, b) =>
    Number(isEphemeral(b)) - Number(isEphemeral(a)) ||
    Number(isCbc(a)) - Number(isCbc(b)) ||
    bitsOf(b) - bitsOf(a) ||
    Number(isGcm(b)) - Number(isGcm(a)),
);

/** OpenSSL's words for groups of ciphers. Any other word stands for none that the proxy has. */
const GROUPS: [words: string, has: (cipher: Cipher) => boolean][] = [
  ["ALL DEFAULT HIGH", () => true],
  ["ECDH ECDHE EECDH kECDHE kEECDH", isEphemeral],
  ["RSA kRSA", (cipher) => !isEphemeral(cipher)],
  ["ECDSA aECDSA", isEcdsa],
  ["aRSA", (cipher) => !isEcdsa(cipher)],
  ["AES", (cipher) => cipher.includes("AES")],
  ["AES128", (cipher) => cipher.includes("AES128")],
  ["AES256", (cipher) => cipher.includes("AES256")],
  ["AESGCM", isGcm],
  ["CHACHA20", (cipher) => cipher.includes("CHACHA20")],
  ["SHA SHA1 CBC", isCbc],
  ["TLSv1.2", (cipher) => !isCbc(cipher)],
  ["TLSv1 TLSv1.0", (cipher) => isCbc(cipher) && isEphemeral(cipher)],
  ["SSLv3", (cipher) => isCbc(cipher) && !isEphemeral(cipher)],
];
const BY_WORD = new Map(GROUPS.flatMap(([words, has]) => words.split(" ").map((word) => [word, has] as const)));

/** Those of the proxy's ciphers that an OpenSSL cipher list such as `HIGH:!kRSA` selects, the preferred first. */
export function selectCiphers(list: string): Cipher[] {
  const banned = new Set<Cipher>();
  let chosen: Cipher[] = [];
  for (const item of list.split(/[:, ]+|(?=@)/)) {
    const operator = /^[!+-]/.exec(item)?.[0] ?? "";
    const words = item.slice(operator.length).split("+");
    const isNamed = (cipher: Cipher): boolean => words.every((word) => word === cipher || BY_WORD.get(word)?.(cipher));
    const others = chosen.filter((cipher) => !isNamed(cipher));
    if (item === "@STRENGTH") chosen.sort((a, b) => bitsOf(b) - bitsOf(a));
    else if (operator === "+") chosen = [...others, ...chosen.filter(isNamed)];
    else if (operator === "") chosen = [...new Set([...chosen, ...BY_PREFERENCE.filter(isNamed)])];
    else chosen = others;
    // From the third level on, OpenSSL asks for forward secrecy.
    const isBanned = /^@SECLEVEL=[3-5]$/.test(item) ? (cipher: Cipher) => !isEphemeral(cipher) : isNamed;
    if (operator === "!" || item.startsWith("@")) for (const cipher of CIPHERS.filter(isBanned)) banned.add(cipher);
  }
  return chosen.filter((cipher) => !banned.has(cipher));
}
