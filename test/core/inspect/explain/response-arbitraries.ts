import * as fc from "fast-check";

const perhaps = (absent: number, ...values: unknown[]) => fc.constantFrom(...Array(absent).fill(undefined), ...values);

/** Error pages and compression must change no status. */
export const responseFields = {
  directResponse: perhaps(8, {}, { status: 418 }, { status: 200, body: "open" }, { status: 204, body: "a mistake" }),
  rewrite: perhaps(
    3,
    { pattern: "/b/(.*)", replacement: "/$1" },
    { pattern: "/a(.*)", replacement: "/b/$1" },
    { pattern: "/([^/]*)/(.*)", replacement: "/$2/$1" },
    { pattern: "/(.)(.*)", replacement: "/$2" },
    { pattern: "/a|/b", replacement: "/fixed" },
  ),
  errorPages: perhaps(2, [{ ranges: [{ from: 400, to: 599 }], body: "a page" }]),
  compression: perhaps(2, { algorithms: ["Gzip"] }),
  grpcWeb: perhaps(2, { cors: { allowOrigins: ["https://a.test"] } }),
};
