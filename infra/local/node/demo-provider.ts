import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { createServer, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { isLoopback } from "../sockets.ts";

// Just enough of an OpenID provider to try a sign-in. It asks for no password, and takes any client and secret.

/** Short, so that a user meets a refresh. */
const TOKEN_SECONDS = 60;

const FORM = `<!doctype html>
<title>Sign in</title>
<h1>Demo provider</h1>
<form method="post">
  <label>Sign in under any name: <input name="user" value="ann" required autofocus></label>
  <button>Sign in</button>
</form>
`;

type Answer = [status: number, headers: OutgoingHttpHeaders, body: string];
/** Only a code has a `challenge`. */
type Grant = { user: string | null; client: string | null; challenge?: string };

const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
/** By code or refresh token. */
const grants = new Map<string, Grant>();

const json = (status: number, body: object): Answer => [
  status,
  { "content-type": "application/json" },
  JSON.stringify(body),
];

/** Answers a connection's requests for `authorize`, `token`, `keys` and `sign-out`, under any prefix. */
export function answerAsProvider(socket: Socket, issuer: string): void {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
    answer(request, issuer).then(
      ([status, headers, body]) => response.writeHead(status, headers).end(body),
      () => response.destroy(),
    ),
  );
  server.emit("connection", socket);
}

async function answer(request: IncomingMessage, issuer: string): Promise<Answer> {
  const { pathname, searchParams: query } = new URL(request.url ?? "/", "http://provider.invalid");
  const form = new URLSearchParams(await text(request));
  switch (pathname.split("/").at(-1)) {
    case "authorize":
      return request.method === "POST"
        ? authorize(form.get("user"), query)
        : [200, { "content-type": "text/html" }, FORM];
    case "token":
      return exchange(form, issuer);
    case "keys":
      return json(200, { keys: [{ ...publicKey.export({ format: "jwk" }), alg: "ES256" }] });
    case "sign-out":
      return redirect(query.get("post_logout_redirect_uri") ?? issuer, {});
    default:
      return [404, {}, "This is the demo's OpenID provider.\n"];
  }
}

function authorize(user: string | null, query: URLSearchParams): Answer {
  const code = randomUUID();
  grants.set(code, { user, client: query.get("client_id"), challenge: query.get("code_challenge") ?? "" });
  return redirect(query.get("redirect_uri") ?? "", { code, state: query.get("state") ?? "" });
}

function redirect(target: string, query: Record<string, string>): Answer {
  const url = URL.parse(target);
  if (!url || !isLoopback(url.hostname)) return [400, {}, "The demo's provider redirects only to this machine.\n"];
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return [303, { location: url.href }, ""];
}

function exchange(form: URLSearchParams, issuer: string): Answer {
  const code = form.get("code") ?? "";
  const grant = grants.get(code || (form.get("refresh_token") ?? ""));
  grants.delete(code);
  const challenge = createHash("sha256")
    .update(form.get("code_verifier") ?? "")
    .digest("base64url");
  if (!grant || (grant.challenge ?? challenge) !== challenge) return json(400, { error: "invalid_grant" });
  const { user, client } = grant;
  const refreshToken = form.get("refresh_token") ?? randomUUID();
  grants.set(refreshToken, { user, client });
  const iat = Math.floor(Date.now() / 1000);
  const token = signed({
    iss: issuer,
    aud: client,
    sub: user,
    email: `${user}@example.com`,
    iat,
    exp: iat + TOKEN_SECONDS,
  });
  const tokens = { access_token: token, id_token: token, refresh_token: refreshToken };
  return json(200, { ...tokens, token_type: "Bearer", expires_in: TOKEN_SECONDS });
}

function signed(claims: object): string {
  const content = [{ alg: "ES256" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const signature = sign("sha256", Buffer.from(content), { key: privateKey, dsaEncoding: "ieee-p1363" });
  return `${content}.${signature.toString("base64url")}`;
}
