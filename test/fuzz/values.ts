import * as fc from "fast-check";

export const one = fc.constantFrom;

/** One refused value closes a whole rule, so they must be rare for the rest to reach the renderer. */
export const mostly = (usual, rare, weight = 12) =>
  fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
export const maybe = (value) => fc.oneof(fc.constant(undefined), value);
export const seldom = (value, weight = 4) => mostly(fc.constant(undefined), value, weight);
export const some = (item, minLength = 0, maxLength = 3) => fc.array(item, { minLength, maxLength });
export const distinct = (item, minLength = 0, maxLength = 3, selector = (value) => value) =>
  fc.uniqueArray(item, { minLength, maxLength, selector });
export const byName = ({ name }) => name;

/** A record whose fields may be constants. */
export const shape = (fields) =>
  fc.record(
    Object.fromEntries(
      Object.entries(fields).map(([key, value]) => [key, value instanceof fc.Arbitrary ? value : fc.constant(value)]),
    ),
  );
export const merged = (...parts) => fc.tuple(...parts).map((all) => Object.assign({}, ...all));
export const joined = (pieces, most = 4) => some(pieces, 1, most).map((all) => all.join(""));

const SYNTAX = ["%", "%%", "%REQ(host)%", "%NOPE%", "%(", "\\", "\\1", "\\9", "$1", "$&", '"', "'", "]]", "{{", "*"];
const WORDS = [
  "a",
  "A",
  "0",
  "__proto__",
  "constructor",
  ":",
  ";",
  ",",
  "=",
  "?",
  "#",
  "/",
  "..",
  '"address":"0.0.0.0"',
];
const printable = one(...SYNTAX, ...WORDS);
const unprintable = one(" ", "\t", "\n", "\r\n", "\0", "\x1b[2J", "\x7f", "\x85", "é", "İ", "\u2028", "\ufffe", "😀");

/** Stays within the pattern that the CRDs have for a header's value. */
export const visibleText = mostly(joined(printable), one("%".repeat(4096), "a b\tc"), 30);
export const text = mostly(joined(fc.oneof(printable, unprintable)), one("x".repeat(253), "😀".repeat(120)));

const INT32 = 2 ** 31 - 1;
export const count = (least = 0, most = INT32) => one(least, least + 1, Math.min(100, most), most - 1, most);
export const duration = one("0s", "0ms", "1ms", "1s", "1h1m1s1ms", "99999h", "99999h99999h99999h99999h", "00001ms");

export const headerName = mostly(
  one(
    ...["x-a", "X-A", "x-b", "cookie", "content-length", "connection", "te", "upgrade", "transfer-encoding"],
    ...["x-envoy-retry-on", "x-wakegate-listener", "__proto__", "constructor", "%", "!#$%&'*+-.^_`|~", "h".repeat(256)],
  ),
  one("host", "Host"),
  30,
);
export const looseHeaderName = mostly(headerName, fc.oneof(one(":path", ":authority", ""), text), 20);

const atom = one(
  ...["a", "/", ".", "\\d", "\\W", "[^/]", "[a-z]", "[[:alpha:]]", "[]a]", "[^\\x00-\\x{10ffff}]", "\\pL", "\\PN"],
  ...["\\p{Greek}", "\\p{^Lu}", "\\x00", "\\xff", "\\x{10ffff}", "\\0", "\\123", "\\Q(\\E", "\\_", "%", "{", "[\\d-a]"],
  ...["(a|)", "()", "(?:)", "(?i:k)", "(?P<n>a)", "(?<m>b)", "(a*)", "(a{2})", "\\b", "^", "$", "\\A", "\\z"],
);
const repeat = mostly(one("", "", "", "*", "+?", "?", "{0}", "{2,}", "{,3}", "|"), one("{30}", "{1000}", "{01}"), 30);
const doubtful = one(
  ...["(", ")", "[", "\\", "\\Q", "\\E", "\\C", "\\8", "\\Z", "\\e", "\\pX", "\\p{Lc}", "\\p{Cn}", "\\p{greek}", "**"],
  ...["(?=a)", "(?<=a)", "(?<!a)", "(?i)", "(?U)", "(?-s)", "(?-)", "(?x)", "(?P<1>a)", "(?P=n)", "{1001}", "{2,1}"],
  ...["[z-a]", "[[:no:]]", "[\\b]", "[a-\\d]", "[\\Q]\\E]", "\\x{d800}", "\\x{110000}", "\\u0041", "\\777", "\\cA"],
  ...["{99999999999}", "(a{500}){3}", "[[=a=]]", "[\\p{Any}]", "\\P{Any}", "\\<"],
);
const term = fc.tuple(atom, repeat).map((parts) => parts.join(""));
export const regex = joined(mostly(term, doubtful, 15));
export const looseRegex = joined(mostly(mostly(term, doubtful, 4), unprintable), 6);

const segment = one("a", "b", "%41", "%00", "%25", "%c3%a9", "...", "a.b", "$1", "(a)", "*", ";x", "~", "%2e%2e", "'");
export const path = mostly(
  fc.tuple(some(segment), one("", "/")).map(([all, end]) => `/${all.join("/")}${all.length > 0 ? end : ""}`),
  one(`/${"p".repeat(1023)}`),
  30,
);
export const loosePath = mostly(
  fc.oneof(
    path,
    joined(printable).map((rest) => `/${rest}`),
  ),
  fc.oneof(
    one("", "//"),
    text,
    text.map((rest) => `/${rest}`),
  ),
  6,
);

const LONGEST_HOST = `${"a".repeat(63)}.`.repeat(3).concat("b".repeat(56), ".test");
export const preciseHost = one("a.test", "b.test", "x.a.test", "contested.test", "test", "xn--0.test", LONGEST_HOST);
export const host = mostly(preciseHost, one("*.test", "*.a.test", "*.contested.test"), 2);
export const looseHost = mostly(host, fc.oneof(one("*", "", "A.test", "a.test.", "a.test:80", "127.0.0.1"), text));

export const cidr = mostly(
  one("127.0.0.1", "127.0.0.0/8", "127.1.2.3/8", "0.0.0.0/0", "::/0", "::1", "::ffff:127.0.0.1/128", "0:0::1/64"),
  one("127.0.0.1/33", "127.0.0.01", "127.1", "::1%lo", "::/129", "/", "", "127.0.0.1/08", "::1/+1"),
  20,
);

export const namespace = mostly(one("odd"), one("other"), 6);
export const foreignNamespace = seldom(one("odd", "other", "good", "infra", "absent"), 10);
/** Mostly one of `names`. */
export const nameAmong = (...names) => mostly(one(...names), fc.oneof(one("absent", "..", "a/b"), text), 20);
export const serviceName = nameAmong("web", "web", "s0", "s1");

/** Few timestamps, so that ages tie. `snapshots` drops an object whose name is taken. */
export const object = (apiVersion, kind, name, fields, metadata = {}) =>
  shape({
    apiVersion,
    kind,
    metadata: shape({
      name,
      namespace,
      creationTimestamp: one("2024-01-01T00:00:00Z", "2025-01-01T00:00:00Z"),
      ...metadata,
    }),
    ...fields,
  });
export const objectName = one("a", "b", "c", "constructor", "a.b", "0", LONGEST_HOST);
