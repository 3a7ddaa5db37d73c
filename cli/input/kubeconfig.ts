import { Buffer } from "node:buffer";
import { delimiter, dirname, resolve } from "node:path";
import * as z from "zod";
import type { Fields } from "../../core/common/kube-object.ts";
import type { YamlDocument, YamlPath } from "../../functions/yaml/documents.ts";
import { UsageError } from "../terminal/errors.ts";
import { documentsOf } from "./documents.ts";
import { readText } from "./read-text.ts";
import { isBaseUrl } from "./urls.ts";

// Tools write an unset field as null or as "".
const text = z
  .string("Must be text")
  .nullish()
  .transform((value) => value || undefined);
const unredacted = text.refine((value) => value !== "REDACTED" && value !== "DATA+OMITTED", {
  error: "Was left out by `kubectl config view`; run that with --raw",
  abort: true,
});
const pem = unredacted.refine(
  (data) => !data || Buffer.from(data, "base64").includes("-----BEGIN"),
  "Must be PEM in base64",
);
const name = z.union([z.string(), z.number().transform(String)], "Must be text");
const entries = z.array(z.looseObject({ name })).nullish();

const kubeconfigSchema = z.object({
  "current-context": name.nullish(),
  contexts: entries,
  clusters: entries,
  users: entries,
});

const contextSchema = z.object({ cluster: name, user: name.nullish() });

const clusterSchema = z.looseObject({
  server: z
    .string("Missing")
    .transform((server) => (server.includes("://") ? server : `https://${server}`))
    .refine((server) => {
      const url = URL.parse(server);
      return url && /^https?:$/.test(url.protocol) && isBaseUrl(url);
    }, "Must be a URL without a user, query or fragment"),
  "certificate-authority": text,
  "certificate-authority-data": pem,
  "insecure-skip-tls-verify": z.boolean("Must be true or false").nullish(),
  "proxy-url": text.refine((url) => !url || URL.canParse(url), "Must be a URL"),
  "tls-server-name": text,
});

const userSchema = z.looseObject({
  token: unredacted.transform((token) => token?.trim()),
  tokenFile: text,
  "client-certificate": text,
  "client-certificate-data": pem,
  "client-key": text,
  "client-key-data": pem,
  exec: z.looseObject({ command: z.string("Missing") }).nullish(),
});

const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/** What one context of a kubeconfig names. */
export interface KubeconfigContext {
  name: string;
  clusterName: string;
  cluster: z.output<typeof clusterSchema>;
  user: z.output<typeof userSchema>;
}

/** One that `isPart` of several may be empty, or hold no more than the current context. */
async function readDocument(path: string, isPart = false): Promise<YamlDocument> {
  const [document, second] = documentsOf({ name: path, text: await readText(path) });
  if (second) throw new UsageError(`${path}:${second.lineOf([])}: a kubeconfig has one document, and this is a second`);
  if (isPart) return document ?? { value: {}, lineOf: () => 1 };
  if (!document || !Object.hasOwn(Object(document.value), "clusters")) {
    throw new UsageError(`${path} is not a kubeconfig: it has no "clusters"`);
  }
  return document;
}

/** As under kubectl, paths are relative to the file that holds the entry. */
function withAbsolutePaths<T extends Record<string, unknown>>(entry: T, folder: string): T {
  const paths = PATH_FIELDS.flatMap((field) =>
    typeof entry[field] === "string" ? [[field, resolve(folder, entry[field])]] : [],
  );
  const { exec } = entry as Partial<KubeconfigContext["user"]>;
  return {
    ...entry,
    ...Object.fromEntries(paths),
    ...(exec && /[/\\]/.test(exec.command) && { exec: { ...exec, command: resolve(folder, exec.command) } }),
  };
}

/** The contexts' names, with the addresses that they give. A mistake in one shows when it is read. */
export async function contextsIn(path: string): Promise<{ name: string; server: string | undefined }[]> {
  const parsed = kubeconfigSchema.safeParse((await readDocument(path)).value);
  if (!parsed.success)
    throw new UsageError(`${path}: ${parsed.error.issues[0]?.path.join(".")} is not as in a kubeconfig`);
  const { contexts, clusters } = parsed.data;
  return (contexts ?? []).map(({ name, context }) => {
    const entry = clusters?.find((each) => each.name === contextSchema.safeParse(context).data?.cluster);
    return { name, server: clusterSchema.safeParse(entry?.cluster).data?.server };
  });
}

interface Kubeconfig {
  currentContext: string | undefined;
  contextNames: string[];
  entry<T extends Fields>(kind: "context" | "cluster" | "user", name: string, schema: z.ZodType<T>): T | undefined;
  mistake(at: YamlPath, message: string): UsageError;
}

async function openKubeconfig(path: string, isPart: boolean): Promise<Kubeconfig> {
  const { value, lineOf } = await readDocument(path, isPart);
  const mistake = (at: YamlPath, message: string): UsageError =>
    new UsageError(`${path}:${lineOf(at)}: ${at.join(".")}: ${message}`);
  function checked<T>(schema: z.ZodType<T>, given: unknown, at: YamlPath): T {
    const result = schema.safeParse(given);
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    throw mistake([...at, ...(issue?.path ?? [])], issue?.message ?? "Invalid");
  }
  const config = checked(kubeconfigSchema, value ?? {}, []);
  const entry: Kubeconfig["entry"] = (kind, wanted, schema) => {
    const list = config[`${kind}s`] ?? [];
    const index = list.findIndex((each) => each.name === wanted);
    if (index < 0) return undefined;
    return withAbsolutePaths(checked(schema, list[index]?.[kind] ?? {}, [`${kind}s`, index, kind]), dirname(path));
  };
  return {
    currentContext: config["current-context"] || undefined,
    contextNames: config.contexts?.map((each) => each.name) ?? [],
    entry,
    mistake,
  };
}

function contextOf(files: Kubeconfig[], source: string, chosen: string | undefined): KubeconfigContext {
  const entry: Kubeconfig["entry"] = (kind, wanted, schema) =>
    files
      .values()
      .map((file) => file.entry(kind, wanted, schema))
      .find(Boolean);
  const wanted = chosen || files.find((file) => file.currentContext)?.currentContext;
  const context = wanted ? entry("context", wanted, contextSchema) : undefined;
  const cluster = context && entry("cluster", context.cluster, clusterSchema);
  const holder = files.find((file) => wanted && file.contextNames.includes(wanted));
  if (!wanted || !context || !cluster || !holder) {
    const known = [...new Set(files.flatMap((file) => file.contextNames))].join(", ") || "none";
    const problem = wanted ? `context "${wanted}" leads to no cluster` : "it has no current-context";
    throw new UsageError(`${source}: ${problem}. Choose one with --context (it has: ${known}).`);
  }
  const user = context.user ? entry("user", context.user, userSchema) : userSchema.parse({});
  if (!user) throw holder.mistake(["users"], `None is named "${context.user}", the user of context "${wanted}"`);
  return { name: wanted, clusterName: context.cluster, cluster, user };
}

/** Reads the given or the current context. A mistake in an entry that it does not use is no error. */
export async function readKubeconfig(path: string, chosen?: string): Promise<KubeconfigContext> {
  return contextOf([await openKubeconfig(path, false)], path, chosen);
}

/**
 * The same for files that kubectl would merge: the first to name the current context, or to hold an entry, wins.
 * Nothing if they hold no context at all.
 */
export async function readKubeconfigs(paths: string[], chosen?: string): Promise<KubeconfigContext | undefined> {
  const files = await Promise.all(paths.map((path) => openKubeconfig(path, true)));
  const isEmpty = files.every((file) => !file.currentContext && file.contextNames.length === 0);
  return isEmpty ? undefined : contextOf(files, paths.join(delimiter), chosen);
}
