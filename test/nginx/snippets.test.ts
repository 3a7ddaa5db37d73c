import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { askerOf } from "../core/inspect/explain/ask.ts";
import { ingress, ingressClass, OWN_PROXY, rule, told } from "../core/translate/inputs/ingress/fixtures.ts";
import { request as anyRequest, sharedHost } from "../fuzz/snippet-flows.ts";
import { backends, serve } from "../support/serve.ts";
import { SEED, sized } from "../support/soak.ts";
import { runNginx } from "./nginx.ts";
import { serverOf } from "./server.ts";
import { CASES, type Case } from "./snippet-cases.ts";

const samples = await fc.sample(
  fc.tuple(sharedHost, fc.array(anyRequest, { minLength: 25, maxLength: 25 }), fc.nat(3)),
  {
    seed: SEED,
    numRuns: sized(100, 600),
  },
);
const generated: Case[] = samples.map(([[first, second, third], requests, kind]) => ({
  sites: [
    { paths: kind === 0 ? { "/x": "web" } : { "/": "web" }, nginx: first },
    { paths: { "/api": "api" }, nginx: second },
    { paths: { "/admin": "other" }, nginx: third },
  ],
  requests,
}));

const all = [...Object.values(CASES), ...generated];
const hostOf = (each: Case) => `c${all.indexOf(each)}.test`;
const services = await backends("web", "api", "other");
const addresses = Object.fromEntries(services.map(({ metadata, spec }) => [metadata.name, spec.clusterIP]));
const namesOf = (each: Case) => each.sites.map((_, at) => `${hostOf(each)}-${at}`);
const ingresses = all.flatMap((each) =>
  each.sites.map(({ paths, nginx }, at) => {
    const rules = [paths && Object.keys(paths).length === 0 ? { host: hostOf(each) } : rule(hostOf(each), paths)];
    return ingress(namesOf(each)[at], { rules, nginx, year: 2020 + at });
  }),
);
const objects = [ingressClass(), ...services, ...ingresses];
const nginx = await runNginx((listen) =>
  all
    .map((each) => `server { listen ${listen}; server_name ${hostOf(each)};\n${serverOf(each.sites, addresses)}\n}`)
    .join("\n"),
);
const { target, translation } = await serve(objects, OWN_PROXY);
const ask = askerOf(objects);

const refusalsOf = (each: Case) =>
  namesOf(each).flatMap((name) => told(translation, name).filter((line) => line.startsWith("NotServed")));

function parsed(written: string) {
  const [line, ...fields] = written.split(" | ");
  const [, method = "GET", path, client = "127.0.1.1"] = /^(?:([A-Z]+) )?(\S+)(?: from (\S+))?$/.exec(line);
  return { method, path, client, headers: Object.fromEntries(fields.map((field) => field.split(": "))) };
}

/** The proxies' own pages are left out. */
async function observe(proxy, host: string, written: string) {
  const { method, path, client, headers: sent } = parsed(written);
  const options = { ...proxy, method, path, localAddress: client, agent: false, headers: { host, ...sent } };
  const [response] = await once(httpRequest(options).end(), "response");
  const { statusCode: status, headers } = response;
  const body = await text(response);
  if (headers["x-backend"]) {
    const { url, headers: received } = JSON.parse(body);
    const backend = headers["x-backend"];
    return { backend, path: url, host: received.host.replace(addresses[backend], `${backend}.shop.svc.cluster.local`) };
  }
  const isOwn = !/^(?:$|<html>|RBAC)/.test(body);
  return { status, location: headers.location, ...(isOwn && { body, type: headers["content-type"] }) };
}

function explained(host: string, written: string) {
  const { method, path, client, headers } = parsed(written);
  const { answers } = ask(`http://${host}${path}`, { method, headers: Object.entries(headers), clientAddress: client });
  const [{ status, location, path: sent }] = answers[0].outcomes;
  return status ? { status, location } : { path: sent };
}

async function compare(each: Case) {
  const host = hostOf(each);
  for (const written of each.requests) {
    const [theirs, ours] = await Promise.all([nginx, target(80)].map((proxy) => observe(proxy, host, written)));
    const about = `${written}\n${JSON.stringify(each.sites, null, 1)}\n`;
    expect(ours, about).toEqual(theirs);
    expect(ours, `explain ${about}`).toMatchObject(explained(host, written));
  }
}

test.each(Object.keys(CASES))("%s", async (name) => {
  expect(refusalsOf(CASES[name])).toEqual([]);
  await compare(CASES[name]);
});

const served = generated.filter((each) => refusalsOf(each).length === 0);

test("most generated snippets are served, and the others ask for what cannot be known in advance", () => {
  expect(served.length).toBeGreaterThan(generated.length * 0.6);
  const isExpected = (line: string) => /put together|once the query has changed|Over all of its rules/.test(line);
  expect(generated.flatMap(refusalsOf).filter((line) => !isExpected(line))).toEqual([]);
});

test.each(served.map((each) => [hostOf(each), each]))("generated for %s", (_host, each) => compare(each));
