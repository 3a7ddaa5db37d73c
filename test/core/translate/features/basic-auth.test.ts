import { createHash } from "node:crypto";
import { Agent } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { filters, gateway, requestHeaders, site, to } from "../../../support/fixtures.ts";
import { basic, HTPASSWD, LONGEST_PASSWORD, MD5_CRYPT, OTHER_LENGTHS, PASSWORD } from "../../../support/htpasswd.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { SHARING_EDGE, secret } from "../inputs/ingress/fixtures.ts";
import { ingress } from "./fixtures.ts";

const [web] = await backends("web");

const salted = Buffer.concat([createHash("sha1").update(`${PASSWORD}salt`).digest(), Buffer.from("salt")]);
const HASHES = {
  ...HTPASSWD,
  "2a": HTPASSWD.B.replace("$2y", "$2a"),
  "2b": HTPASSWD.B.replace("$2y", "$2b"),
  md5: MD5_CRYPT,
  ssha: `{SSHA}${salted.toString("base64")}`,
  zoë: HTPASSWD.m,
};
const file = (name: string, hashes: object) => {
  const lines = Object.entries(hashes).map(([user, hash]) => `${user}:${hash}\n`);
  return secret(name, { auth: Buffer.from(lines.join("")).toString("latin1") });
};
const guarded = (name: string, secretName: string, rest = {}, ...rules: object[]) => [
  site(name, ...(rules.length > 0 ? rules : [to("web")])),
  policy(name, name, { basicAuth: { secretRefs: [{ name: secretName }], ...rest } }),
];
const ALL = [gateway(), web, file("all", HASHES), ...guarded("all", "all")];
const replacing = (old: string, text: string) => (envoy) => JSON.parse(JSON.stringify(envoy).replaceAll(old, text));

describe("passwords", async () => {
  const ownCredential = filters(requestHeaders({ set: [{ name: "Authorization", value: "Bearer backend" }] }));
  const { send, reach } = await serve([
    ...ALL,
    SHARING_EDGE,
    file("lengths", { ...OTHER_LENGTHS.map(([, hash]) => hash), des: HTPASSWD.d }),
    file("changed", { B: OTHER_LENGTHS[1][1] }),
    file("calm", { ann: HTPASSWD.B }),
    ...["lengths", "changed", "calm", "absent"].flatMap((name) => guarded(name, name)),
    ...guarded("named", "all", { realm: 'Staff "only" 100%', userHeader: "X-User", hideCredentials: true }),
    ...guarded("swapped", "all", { hideCredentials: true }, to("web", "/", ownCredential)),
    ...guarded("partly", "all", { userHeader: "x-user" }, to("web", "/admin"), to("web", "/", { name: "public" })),
    policy("public", "HTTPRoute/partly/public", { basicAuth: { secretRefs: [] } }),
    ingress("annotated", "web", { "auth-type": "basic", "auth-secret": "all", "auth-realm": "Shop" }),
  ]);
  const as = (host: string, name: string, password = PASSWORD) =>
    reach(`http://${host}.test`, { headers: basic(name, password) });

  test.each(Object.keys(HASHES))(
    "a hash lets in only its password, before and after it is remembered: %s",
    async (name) => {
      const results = [];
      for (const password of ["wrong", PASSWORD, PASSWORD, HASHES[name]]) results.push(await as("all", name, password));
      expect(results).toEqual([401, "web", "web", 401]);
    },
  );

  test("passwords of any length up to htpasswd's longest are checked", async () => {
    for (const [index, [password]] of OTHER_LENGTHS.entries()) {
      expect(await as("lengths", String(index), `x${password.slice(1)}`)).toBe(401);
      expect(await as("lengths", String(index), password)).toBe("web");
    }
  });

  test("a longer password, or one with a zero byte, is refused though the hash would ignore its end", async () => {
    expect(await as("lengths", "des", `${PASSWORD}x`)).toBe("web");
    expect(await as("lengths", "des", PASSWORD + LONGEST_PASSWORD)).toBe(401);
    expect(await as("all", "B", `${PASSWORD}\0x`)).toBe(401);
  });

  test("an unknown name does not pass with another user's password", async () => {
    expect(await as("calm", "nobody")).toBe(401);
  });

  test.each([
    "",
    "Basic",
    "Basic ",
    "Basic !!!!",
    "Basic QQ==",
    "Basic Og==",
    `Basic ${"A".repeat(40_000)}`,
    "Bearer x",
  ])("a header that holds no name and password gets 401: %#", async (authorization) => {
    expect(await reach("http://all.test", { headers: { authorization } })).toBe(401);
  });

  test("the scheme can be in any case, and a second header spoils the first", async () => {
    const { authorization } = basic("B");
    expect(
      await reach("http://all.test", { headers: { authorization: authorization.replace("Basic", "bASIC") } }),
    ).toBe("web");
    const rawHeaders = [
      "host",
      "all.test",
      "authorization",
      authorization,
      "authorization",
      basic("root").authorization,
    ];
    expect(await reach("http://all.test", { rawHeaders })).toBe(401);
  });

  test("what is remembered for one list of users does not count for another", async () => {
    expect([await as("all", "B"), await as("changed", "B")]).toEqual(["web", 401]);
  });

  test("a refusal names the realm", async () => {
    const challenge = async (host: string) => (await send(`http://${host}.test`)).headers["www-authenticate"];
    expect(await Promise.all(["all", "named", "annotated"].map(challenge))).toEqual(
      ['"Restricted"', String.raw`"Staff \"only\" 100%"`, '"Shop"'].map(
        (realm) => `Basic realm=${realm}, charset="UTF-8"`,
      ),
    );
  });

  test("the backend learns the user's name from the proxy alone, and the password only if it may", async () => {
    const headers = { ...basic("m"), "x-user": "root", x_user: "root", "X.User": "root" };
    const seen = async (host: string) =>
      Object.entries((await send(`http://${host}.test`, { headers })).received.headers).filter(([name]) =>
        /user|auth/.test(name),
      );
    expect(await seen("named")).toEqual([["x-user", "m"]]);
    expect(await seen("all")).toContainEqual(["authorization", headers.authorization]);
    expect(await seen("swapped")).toContainEqual(["authorization", "Bearer backend"]);
  });

  test("a rule can lift the guard, but not for other spellings of a guarded path", async () => {
    const results = await Promise.all(["/", "/admin", "/admin;x"].map((path) => reach(`http://partly.test${path}`)));
    expect(results).toEqual(["web", 401, 401]);
    const { received } = await send("http://partly.test", { headers: { "x-user": "root" } });
    expect(received.headers).not.toHaveProperty("x-user");
  });

  test("a missing Secret closes its target", async () => {
    expect(await as("absent", "B")).toBe(500);
  });

  test("an Ingress's auth-secret takes the same hashes", async () => {
    for (const name of ["B", "m", "5"]) {
      expect([await as("annotated", name, "wrong"), await as("annotated", name)]).toEqual([401, "web"]);
    }
  });
});

test("one who guesses is put off for a while, and others still sign in", { timeout: 120_000 }, async () => {
  const [GUESSER, hash] = ["127.7.0.1", HTPASSWD.B];
  const { send, reach } = await serve(
    [...ALL, file("flooded", { ann: hash, cat: hash, dan: hash }), ...guarded("flooded", "flooded")],
    // On a loaded machine, Envoy could get too little time to outrun the fading of what it has spent.
    { adjust: replacing("(account.at - now) / 12", "(account.at - now) / 240"), until: onTestFinished },
  );
  const signIn = (name: string, address = GUESSER, host = "flooded") =>
    reach(`http://${host}.test`, from(address, basic(name)));
  const guess = () => send("http://flooded.test", from(GUESSER, { ...basic("ann", "guess"), "user-agent": "guesser" }));
  expect(await signIn("ann")).toBe("web");

  let answer = await guess();
  while (answer.status === 401) answer = await guess();
  expect(answer).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
  const others = [signIn("ann"), signIn("cat"), signIn("dan", "127.7.0.2"), signIn("B", GUESSER, "all")];
  expect(await Promise.all(others)).toEqual(Array(4).fill("web"));
  await expect.poll(guess, { timeout: 60_000 }).toMatchObject({ status: 401 });
});

test("one who guesses from a remembered user's address cannot go on telling right from wrong", async () => {
  const { reach } = await serve([...ALL, file("nat", { ann: HTPASSWD.B }), ...guarded("nat", "nat")], {
    // Each hash uses up the budget, and nothing fades.
    adjust: (envoy) => replacing("seconds(THREAD_CPU) - start", "1")(replacing("(account.at - now) / 12", "0")(envoy)),
    until: onTestFinished,
  });
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  onTestFinished(() => agent.destroy());
  const ask = (password: string, program: string, options = {}) =>
    reach("http://nat.test", { headers: { ...basic("ann", password), "user-agent": program }, ...options });
  expect([await ask(PASSWORD, "browser", { agent }), await ask(PASSWORD, "script")]).toEqual(["web", "web"]);
  expect([await ask("guess", "other"), await ask("guess", "other")]).toEqual([401, 429]);
  expect([await ask(PASSWORD, "other"), await ask(PASSWORD, "browser")]).toEqual([429, "web"]);

  for (let count = 0; count <= 100; count++) await ask("guess", "browser");
  expect([await ask(PASSWORD, "browser"), await ask(PASSWORD, "script")]).toEqual([429, "web"]);
  const onOpenConnection = [];
  for (const password of [PASSWORD, "guess", PASSWORD])
    onOpenConnection.push(await ask(password, "browser", { agent }));
  expect(onOpenConnection).toEqual(["web", 429, 429]);
});

test("without libcrypt, the users who need it get 500 and the log says why", async () => {
  let stop: () => Promise<void>;
  const { reach } = await serve(ALL, {
    adjust: replacing("libcrypt.so.1", "libabsent.so.1"),
    until: (given) => {
      stop = given;
    },
  });
  const results = await Promise.allSettled(
    ["B", "m", "s"].map((name) => reach("http://all.test", { headers: basic(name) })),
  );
  await expect(stop()).rejects.toThrow("A password cannot be checked: this image lacks libcrypt");
  expect(results.map(({ value }) => value)).toEqual([500, "web", "web"]);
});
