import { buffer } from "node:stream/consumers";
import { frame, listen, startGrpcAnswer } from "./servers.ts";

/** The values of a protocol buffer's field, where all fields are numbers or have a length. */
function fieldsOf(message: Buffer, wanted: number) {
  let at = 0;
  const varint = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * varint());
  const values = [];
  while (at < message.length) {
    const [tag, number] = [varint(), varint()];
    const length = tag % 8 === 2 ? number : 0;
    if (tag >> 3 === wanted) values.push(tag % 8 === 2 ? message.subarray(at, at + length) : number);
    at += length;
  }
  return values;
}

const [OK, OVER_LIMIT] = [1, 2];
const UNITS = [undefined, "Second", "Minute", "Hour", "Day"];
const nested = (number: number, bytes: number[]) => [number * 8 + 2, bytes.length, ...bytes];

/** Counts each descriptor against the limit that it carries, which must be below 128, in a window that never ends. */
export async function rateLimitService(name: string) {
  const asked = [];
  const counts = new Map<string, number>();
  async function answer(request, response) {
    const message = (await buffer(request)).subarray(5);
    const domain = String(fieldsOf(message, 1));
    const statuses = fieldsOf(message, 2).map((descriptor) => {
      const entries = fieldsOf(descriptor, 1).map((entry) => `${fieldsOf(entry, 1)}=${fieldsOf(entry, 2)}`);
      const [[requests], [unit]] = [1, 2].map((number) => fieldsOf(fieldsOf(descriptor, 2)[0], number));
      asked.push({ domain, entries, requests, unit: UNITS[unit] });
      const key = [domain, ...entries].join();
      counts.set(key, (counts.get(key) ?? 0) + 1);
      const left = requests - counts.get(key);
      const limit = nested(2, [8, requests, 16, unit]);
      return [8, left < 0 ? OVER_LIMIT : OK, ...limit, 24, Math.max(left, 0), ...nested(4, [8, 42])];
    });
    const overall = Math.max(...statuses.map(([, code]) => code));
    startGrpcAnswer(response).end(frame(Buffer.from([8, overall, ...statuses.flatMap((each) => nested(2, each))])));
  }
  return { service: await listen(name, answer, { h2c: true }), asked };
}
