import { listen } from "../../../../support/servers.ts";

/** Answers with the status in the client's `X-Verdict`. `X-Sets` asks it for cookies, and `X-Control` for a header. */
export async function startJudge() {
  const asked = [];
  const judge = await listen("judge", ({ method, url, headers }, response) => {
    asked.push({ method, url, headers });
    response.writeHead(Number(headers["x-verdict"] ?? 200), {
      "x-user": "ann",
      authorization: "Bearer of-ann",
      "www-authenticate": "Bearer",
      ...(headers["x-sets"] && { "set-cookie": ["a=1", "b=2"] }),
      ...(headers["x-control"] && { "cache-control": headers["x-control"] }),
    });
    response.end();
  });
  return { judge, asked };
}
