import { createServer } from "node:https";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { DeleteMessageCommand } from "@aws-sdk/client-sqs";
import pLimit from "p-limit";
import { bundleLambda } from "../../infra/bundle.ts";
import { startChild } from "../../infra/local/child.ts";
import { listen } from "../../infra/local/sockets.ts";
import { REGION } from "./sqs.ts";

const ENVIRONMENTS = 3;

/**
 * A bundled handler as Lambda runs it: each process takes one event at a time, and is frozen between events, so
 * that whatever a handler does not await is left undone. `lines` has all that they print.
 */
export async function startLambda(name, folder, env) {
  const file = await bundleLambda(name, folder);
  const [children, idle, lines] = [[], [], []];
  const limit = pLimit(ENVIRONMENTS);

  function coldStart() {
    return new Promise((resolve, reject) => {
      const onLine = (line) => {
        const [, pid, port] = /^ready (\d+) (\d+)$/.exec(line) ?? [];
        if (pid) resolve({ pid: Number(pid), port });
        else lines.push(line);
      };
      const args = [join(import.meta.dirname, "lambda-runtime.ts"), file];
      const child = startChild(process.execPath, args, { env, cwd: dirname(file), onLine });
      children.push(child);
      child.exited.then((ending) => reject(new Error(`${name} ${ending}: ${child.output()}`)));
    });
  }

  async function invoke(event, timeoutMs = 60_000) {
    const environment = idle.pop() ?? (await coldStart());
    process.kill(environment.pid, "SIGCONT");
    const body = JSON.stringify({ event, timeoutMs });
    const { result, error } = await (
      await fetch(`http://127.0.0.1:${environment.port}`, { method: "POST", body })
    ).json();
    process.kill(environment.pid, "SIGSTOP");
    idle.push(environment);
    if (error) throw new Error(error);
    return result;
  }

  return {
    file,
    lines,
    invoke: (event, timeoutMs) => limit(invoke, event, timeoutMs),
    async stop() {
      limit.clearQueue();
      await Promise.all(children.map((child) => child.stop()));
    },
  };
}

function functionUrlEvent(request, body) {
  const { pathname, search, searchParams } = new URL(request.url, "https://127.0.0.1");
  const http = { method: request.method, path: pathname, protocol: "HTTP/1.1", sourceIp: "127.0.0.1" };
  return {
    version: "2.0",
    routeKey: "$default",
    rawPath: pathname,
    rawQueryString: search.slice(1),
    headers: { ...request.headers, "x-forwarded-proto": "https" },
    ...(search && { queryStringParameters: Object.fromEntries(searchParams) }),
    requestContext: {
      accountId: "anonymous",
      domainName: request.headers.host,
      http,
      requestId: crypto.randomUUID(),
      routeKey: "$default",
      stage: "$default",
      timeEpoch: Date.now(),
    },
    ...(body.length > 0 && { body: body.toString() }),
    isBase64Encoded: false,
  };
}

/** Turns HTTPS requests on loopback into function URL events. */
export async function startFunctionUrl(lambda, tls) {
  const server = createServer(tls, async (request, response) => {
    try {
      const result = await lambda.invoke(functionUrlEvent(request, await buffer(request)));
      response.writeHead(result.statusCode, result.headers);
      response.end(Buffer.from(result.body, result.isBase64Encoded ? "base64" : "utf8"));
    } catch (error) {
      response.writeHead(502).end(JSON.stringify({ error: String(error) }));
    }
  });
  const url = `https://127.0.0.1:${await listen(server, "127.0.0.1", 0)}`;
  return { url, stop: () => server.close().closeAllConnections() };
}

export function sqsEvent(messages, arn) {
  const Records = messages.map((message) => ({
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    attributes: message.Attributes,
    messageAttributes: {},
    md5OfBody: message.MD5OfBody,
    eventSource: "aws:sqs",
    eventSourceARN: arn,
    awsRegion: REGION,
  }));
  return { Records };
}

/** Lambda's event source mapping: it deletes the messages of a batch that the handler does not report as failed. */
export function startPoller(lambda, { client, url, arn, receive }) {
  const crashes = [];
  const running = new Set();
  let isStopped = false;

  async function deliver(messages) {
    const { batchItemFailures } = await lambda.invoke(sqsEvent(messages, arn));
    for (const { MessageId, ReceiptHandle } of messages) {
      if (batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === MessageId)) continue;
      await client.send(new DeleteMessageCommand({ QueueUrl: url, ReceiptHandle }));
    }
  }

  const polling = (async () => {
    while (!isStopped) {
      const messages = await receive(1);
      if (messages.length === 0) continue;
      const run = deliver(messages)
        .catch((error) => crashes.push(error))
        .finally(() => running.delete(run));
      running.add(run);
    }
    await Promise.all(running);
  })();

  return {
    /** Rejects if an invocation crashed. */
    async stop() {
      isStopped = true;
      await polling;
      if (crashes.length > 0) throw crashes[0];
    },
  };
}
