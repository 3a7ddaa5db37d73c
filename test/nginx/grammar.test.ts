// biome-ignore-all lint/suspicious/noTemplateCurlyInString: nginx writes its variables so.
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import * as fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { isProblem } from "../../core/common/problem.ts";
import { parseSnippet } from "../../core/translate/inputs/ingress/nginx/grammar.ts";
import { nearlyStatements, writtenWord } from "../fuzz/snippet-grammar.ts";
import { exchange, message } from "../support/raw-http.ts";
import { SEED, sized } from "../support/soak.ts";
import { NGINX, runNginx } from "./nginx.ts";

/** What ingress-nginx does to an annotation before nginx reads it. Here a BOM counts as a blank too. */
const tidied = (text: string) => text.replace(/^[^\S\n]+|[^\S\n]+(?=\n|$)|(?<=\n)[^\S\n]+/g, "").replaceAll("\r", " ");

const cwd = await mkdtemp(join(tmpdir(), "wakegate-grammar-"));
afterAll(() => rm(cwd, { recursive: true }));

async function nginxReads(text: string) {
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
  await writeFile(join(cwd, "snippet.conf"), tidied(text));
  await writeFile(
    join(cwd, "nginx.conf"),
    `pid nginx.pid; events {} http { access_log off; ${folders.join(" ")} include snippet.conf; }`,
  );
  return promisify(execFile)(NGINX, ["-t", "-p", cwd, "-e", "stderr", "-c", "nginx.conf"]).then(
    () => true,
    (error) => (error.stderr?.includes("snippet.conf:") ? false : Promise.reject(error)),
  );
}

// In a `types` block nginx takes any words for a statement, so only its grammar can make it refuse one.
test("a text parses here exactly if it does in nginx", { timeout: 900_000 }, async () => {
  const bodies = await fc.sample(nearlyStatements, { seed: SEED, numRuns: sized(150, 20_000) });
  let accepted = 0;
  for (const text of bodies.map((body) => `types {\n${body}\n}`)) {
    const result = parseSnippet(text);
    const isTypes = ({ name, args, block }) =>
      name === "types" && args.length === 0 && block?.every((each) => !each.block);
    const isRead = !isProblem(result) && result.every(isTypes);
    expect(isRead, JSON.stringify(text)).toBe(await nginxReads(text));
    accepted += Number(isRead);
  }
  expect(accepted).toBeGreaterThan(bodies.length / 5);
  expect(accepted).toBeLessThan(bodies.length * 0.8);
});

const words = await fc.sample(writtenWord, { seed: SEED, numRuns: sized(200, 5_000) });
const answers = words.map((word, at) => tidied(`location = /${at} { return 200 ${word}; }`));
const nginx = await runNginx((listen) => `server { listen ${listen}; ${answers.join("\n")} }`);

test("a word means what it does in nginx", { timeout: 900_000 }, async () => {
  for (const [at, word] of words.entries()) {
    const { body } = await exchange(nginx, message(`GET /${at} HTTP/1.0`));
    const [{ args }] = parseSnippet(`return ${word};`);
    expect(
      args.map((arg) => arg.replaceAll("${scheme}", "http")),
      word,
    ).toEqual([Buffer.from(body, "latin1").toString()]);
  }
});
