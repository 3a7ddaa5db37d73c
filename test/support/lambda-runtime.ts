// Stands in for Lambda's Node runtime: it loads a bundle, and calls its handler with each event that is posted to it.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { handler } = await import(process.argv[2]);

const server = createServer(async (request, response) => {
  const { event, timeoutMs } = await json(request);
  const deadline = Date.now() + timeoutMs;
  const context = { awsRequestId: crypto.randomUUID(), getRemainingTimeInMillis: () => deadline - Date.now() };
  const outcome = await handler(event, context).then(
    (result) => ({ result }),
    (error) => ({ error: String(error.stack) }),
  );
  response.setHeader("connection", "close").end(JSON.stringify(outcome));
});
server.listen(0, "127.0.0.1", () => console.log(`ready ${process.pid} ${server.address().port}`));
