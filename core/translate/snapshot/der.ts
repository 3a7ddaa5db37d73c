import { type Buffer, isUtf8 } from "node:buffer";

export interface Element {
  tag: number;
  content: Buffer;
}

export const TAG = {
  boolean: 1,
  integer: 2,
  bits: 3,
  octets: 4,
  oid: 6,
  enumerated: 10,
  utf8: 12,
  utcTime: 23,
  time: 24,
  sequence: 48,
  set: 49,
  version: 0xa0,
};
const CONSTRUCTED = 0x20;
const EXTENSIONS = 0xa3;
const KEY_USAGE = "551d0f";
const MAX_DEPTH = 16;

/** OpenSSL reads certificates with a damaged date, version or encoding. The proxy's TLS library refuses to load them. */
export function isStrictCertificate(der: Buffer): boolean {
  if (!isStrict(der, 0)) return false;
  const fields = fieldsOf(der);
  const version = fields[0]?.tag === TAG.version ? fields[0].content.toString("hex") : "020100";
  const [, key] = childrenOf(fields.findLast(({ tag }) => tag === TAG.sequence));
  // A public key is whole bytes, with no unused bits.
  if (key?.content[0] !== 0) return false;
  const optional = fields.slice(1).filter(({ tag }) => tag >= 0x80);
  if (version === "020101") return optional.every(({ tag }) => tag !== EXTENSIONS);
  return version === "020102" || (version === "020100" && optional.length === 0);
}

/** True without a key usage, and false with one that is damaged. */
export function allowsSignatures(der: Buffer): boolean {
  const [extensions] = childrenOf(fieldsOf(der).find(({ tag }) => tag === EXTENSIONS));
  const usage = childrenOf(extensions)
    .map(childrenOf)
    .find(([id]) => id?.content.toString("hex") === KEY_USAGE);
  if (!usage) return true;
  const [bits, ...rest] = childrenOf(usage.at(-1));
  return bits?.tag === TAG.bits && rest.length === 0 && isStrictElement(bits, 0) && (bits.content[1] ?? 0) >= 0x80;
}

function fieldsOf(der: Buffer): Element[] {
  return childrenOf(childrenOf(elementsOf(der)?.[0])[0]);
}

export function childrenOf(element: Element | undefined): Element[] {
  return (element && elementsOf(element.content)) ?? [];
}

/** Nothing unless the bytes are whole elements, each with its length in the shortest form. */
export function elementsOf(bytes: Buffer): Element[] | undefined {
  const elements: Element[] = [];
  for (let at = 0; at < bytes.length; ) {
    const [tag = 0, first = 0x80] = bytes.subarray(at, at + 2);
    const extra = first < 0x80 ? 0 : first - 0x80;
    const start = at + 2 + extra;
    if (tag === 0 || first === 0x80 || extra > 3 || start > bytes.length) return undefined;
    const length = extra === 0 ? first : bytes.readUIntBE(at + 2, extra);
    if (extra > 0 && (length < 0x80 || bytes[at + 2] === 0)) return undefined;
    at = start + length;
    if (at > bytes.length) return undefined;
    elements.push({ tag, content: bytes.subarray(start, at) });
  }
  return elements;
}

export function isStrict(bytes: Buffer, depth: number): boolean {
  return depth < MAX_DEPTH && (elementsOf(bytes)?.every((element) => isStrictElement(element, depth)) ?? false);
}

function isStrictElement({ tag, content }: Element, depth: number): boolean {
  const isCollection = [TAG.sequence, TAG.set].includes(tag | CONSTRUCTED);
  if (tag & CONSTRUCTED) return (isCollection || tag >= 0x80) && isStrict(content, depth + 1);
  if (isCollection) return false;
  const [first = 0] = content;
  switch (tag) {
    case TAG.boolean:
      return content.length === 1 && (first === 0 || first === 0xff);
    case TAG.bits:
      // The first byte counts the unused bits of the last, which must be zero.
      return first === 0 || (first < 8 && content.length > 1 && (content.at(-1) ?? 0) % 2 ** first === 0);
    case TAG.utf8:
      return isUtf8(content);
    case TAG.utcTime:
    case TAG.time:
      return timeOf({ tag, content }) !== undefined;
    default:
      return true;
  }
}

/** Nothing unless the element is a valid time. */
export function timeOf({ tag, content }: Element): Date | undefined {
  if (tag !== TAG.utcTime && tag !== TAG.time) return undefined;
  const century = tag === TAG.time ? "" : (content[0] ?? 0) < 0x35 ? "20" : "19";
  const text = century + content.toString("latin1");
  const iso = text.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6.000Z");
  return iso !== text && new Date(iso).toJSON() === iso ? new Date(iso) : undefined;
}

/** A certificate's subject, as hexadecimal DER. */
export function subjectOf(der: Buffer): string {
  const [, , , subject] = fieldsOf(der).filter(({ tag }) => tag === TAG.sequence);
  return subject?.content.toString("hex") ?? "";
}
