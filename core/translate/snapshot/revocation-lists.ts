import { Buffer } from "node:buffer";
import type { RevocationList } from "../model/listeners.ts";
import { childrenOf, type Element, elementsOf, isStrict, TAG, timeOf } from "./der.ts";

// No runtime of ours reads a revocation list (RFC 5280, section 5), and Envoy refuses a listener with one that its TLS
// library cannot load. So a list passes only if every part that the library looks at has the shape that it expects.

type Check = (element: Element) => boolean;

/** Each check takes one element, in order. One in brackets is for an element that may be absent. */
function holds(tag: number, ...checks: (Check | [Check])[]): Check {
  return (element) => {
    const rest = childrenOf(element);
    const takes = (check: Check): boolean => rest[0] !== undefined && check(rest[0]) && rest.shift() !== undefined;
    const isMet = (check: Check | [Check]): boolean => (Array.isArray(check) ? takes(check[0]) || true : takes(check));
    return element.tag === tag && checks.every(isMet) && rest.length === 0;
  };
}

const sequence = (...checks: (Check | [Check])[]): Check => holds(TAG.sequence, ...checks);
const listOf =
  (tag: number, check: Check): Check =>
  (element) =>
    element.tag === tag && childrenOf(element).every(check);
const tagged =
  (tag: number, bytes = /^/): Check =>
  (element) =>
    element.tag === tag && bytes.test(element.content.toString("hex"));

/** In its shortest form. */
const NUMBER = /^(?!00[0-7]|ff[89a-f])../;
const integer = tagged(TAG.integer, NUMBER);
const oid = tagged(TAG.oid, /^(?:(?!80)(?:[89a-f].)*[0-7].)+$/);
const time: Check = (element) => timeOf(element) !== undefined;
const algorithm = sequence(oid, [(element) => tagged(5, /^$/)(element) || element.tag === TAG.sequence]);
/** UTF-8, printable, Teletex, ASCII and two-byte text. */
const text: Check = ({ tag, content }) =>
  tag === 30
    ? /^(?:(?!d[89a-f]|fd[de]|fff[ef]).{4})*$/.test(content.toString("hex"))
    : [TAG.utf8, 19, 20, 22].includes(tag) &&
      (tag !== TAG.utf8 || !/\p{Noncharacter_Code_Point}/u.test(content.toString()));
const name = listOf(TAG.sequence, (part) => part.content.length > 0 && listOf(TAG.set, sequence(oid, text))(part));
/** A directory name, an e-mail address, a host or a URL. */
const generalName: Check = (element) => holds(0xa4, name)(element) || [0x81, 0x82, 0x86].includes(element.tag);
const flag = (tag: number): [Check] => [tagged(tag, /^(?:00|ff)$/)];

/** By OID: the reason for a revocation, the issuer's key, and what part of its certificates the list covers. */
const PARSED_EXTENSIONS = new Map([
  ["551d15", tagged(TAG.enumerated, /^0.$/)],
  ["551d23", sequence([tagged(0x80)], [listOf(0xa1, generalName)], [tagged(0x82, NUMBER)])],
  ["551d1c", sequence([holds(0xa0, listOf(0xa0, generalName))], flag(0x81), flag(0x82), flag(0x84), flag(0x85))],
]);

function isExtension(element: Element): boolean {
  if (!sequence(oid, [tagged(TAG.boolean)], tagged(TAG.octets))(element)) return false;
  const check = PARSED_EXTENSIONS.get(idOf(element));
  const value = childrenOf(element).at(-1)?.content;
  return (
    !check || (value !== undefined && isStrict(value, 0) && sequence(check)({ tag: TAG.sequence, content: value }))
  );
}

function idOf(extension: Element): string {
  return childrenOf(extension)[0]?.content.toString("hex") ?? "";
}

function extensions(element: Element): boolean {
  const ids = childrenOf(element).map(idOf);
  return listOf(TAG.sequence, isExtension)(element) && ids.length > 0 && new Set(ids).size === ids.length;
}

const entries = (...more: [Check][]): [Check] => [listOf(TAG.sequence, sequence(integer, time, ...more))];
const VERSION_1 = sequence(algorithm, name, time, [time], entries());
const VERSION_2 = sequence(tagged(TAG.integer, /^01$/), algorithm, name, time, [time], entries([extensions]), [
  holds(0xa0, extensions),
]);
const LIST = sequence((signed) => VERSION_2(signed) || VERSION_1(signed), algorithm, tagged(TAG.bits, /^00/));

/** One list in DER, or any number in PEM. Nothing if there is none, or if one is damaged. */
export function parseRevocationLists(bytes: Buffer): RevocationList[] | undefined {
  const blocks = [...bytes.toString("latin1").matchAll(/-----BEGIN X509 CRL-----([^-]*)/g)];
  const all = blocks.length > 0 ? blocks.map(([, body = ""]) => Buffer.from(body, "base64")) : [bytes];
  const lists = all.flatMap((der) => parseList(der) ?? []);
  return lists.length === all.length ? lists : undefined;
}

function parseList(der: Buffer): RevocationList | undefined {
  const [list, ...rest] = elementsOf(der) ?? [];
  if (!list || rest.length > 0 || !isStrict(der, 0) || !LIST(list)) return undefined;
  const fields = childrenOf(childrenOf(list)[0]);
  const [, issuer] = fields.filter(({ tag }) => tag === TAG.sequence);
  const [, expiresAt] = fields.flatMap((field) => timeOf(field) ?? []);
  const lines = der.toString("base64").replace(/.{1,64}/g, "$&\n");
  return {
    pem: `-----BEGIN X509 CRL-----\n${lines}-----END X509 CRL-----\n`,
    issuer: issuer?.content.toString("hex") ?? "",
    expiresAt,
  };
}
