import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";

export const PAGE = { accept: "text/html,*/*;q=0.8" };

/** Keeps cookies and follows redirects, as much as a sign-in needs. `open` reaches the hosts that are no address. */
export function userAgent(open = undefined) {
  const jar = new Map<string, { host: string; name: string; value: string; path: string }>();

  function keep(host: string, line: string) {
    const [, name, value] = /^([^=]*)=([^;]*)/.exec(line);
    const path = /path=([^;]*)/i.exec(line)?.[1] ?? "/";
    const key = `${host} ${path} ${name}`;
    if (/max-age=0|expires=Thu, 01 Jan 1970/i.test(line)) jar.delete(key);
    else if (name.length + value.length <= 4096) jar.set(key, { host, name, value, path });
  }

  function cookiesFor(url: string) {
    const { hostname, pathname } = new URL(url);
    const sent = [...jar.values()].filter(
      ({ host, path }) => host === hostname && `${pathname}/`.startsWith(path.replace(/\/?$/, "/")),
    );
    return sent.map(({ name, value }) => `${name}=${value}`).join("; ");
  }

  async function send(url: string, { headers = {}, body = undefined, ...options } = {}) {
    const cookie = [cookiesFor(url), headers.cookie].filter(Boolean).join("; ");
    const all = { maxHeaderSize: 65_536, ...options, headers: { ...PAGE, ...headers, ...(cookie && { cookie }) } };
    const outgoing = url.startsWith("http://127.") ? request(url, { agent: false, ...all }) : open(url, all);
    const [response] = await once(outgoing.end(body), "response");
    for (const line of response.headers["set-cookie"] ?? []) keep(new URL(url).hostname, line);
    const content = await text(response);
    const { statusCode: status, headers: answered } = response;
    const location = answered.location && new URL(answered.location, url).href;
    return {
      url,
      status,
      headers: answered,
      location,
      content,
      received: answered["x-backend"] && JSON.parse(content),
    };
  }

  /** Signs in as `user` if the provider asks, and stops before a URL that has `until`. */
  async function visit(url: string, { user = "ann", until = "\0", ...options } = {}) {
    let answer = await send(url, options);
    for (let hops = 0; hops < 12 && answer.location && !answer.location.includes(until); hops++) {
      const isForm = answer.location.includes("/interaction/");
      answer = await send(answer.location, isForm ? { method: "POST", body: `user=${user}` } : options);
    }
    return answer;
  }

  /** As when the access token's time is over. */
  function expire() {
    for (const [key, { name }] of jar) if (/^wakegate-\w+-(?!refresh)/.test(name)) jar.delete(key);
  }

  return { jar, cookiesFor, send, visit, expire };
}
