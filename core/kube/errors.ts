/** The body of an API server's refusal. */
export interface ApiStatus {
  code?: number;
  message?: string;
  details?: { causes?: { reason?: string }[] };
}

const BASE64_RUN = /[A-Za-z0-9+/]{48,}={0,2}/g;

/** It goes to logs, statuses and the store. A proxy may quote the token, and an admission policy the Secret's data. */
function reasonOf(request: string, status: number, { message }: ApiStatus): string {
  if (status === 401) return "Unauthorized";
  const reason = String(message ?? "without a reason");
  return request.includes("/secrets/") ? reason.replace(BASE64_RUN, "[redacted]") : reason;
}

/** The API server answered, and refused. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly status: number;
  readonly causes: string[];

  constructor(request: string, status: number, body: ApiStatus) {
    super(`${request}: ${status} ${reasonOf(request, status, body)}`);
    this.status = status;
    this.causes = (body.details?.causes ?? []).map((cause) => cause.reason ?? "");
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** The object is not as planned: changed, gone, or replaced by one with another uid. */
export function isStale(error: unknown): boolean {
  return hasStatus(error, 404, 409) || (hasStatus(error, 422) && error.message.includes("metadata.uid"));
}

export function parseStatus(text: string): ApiStatus {
  try {
    const body: unknown = JSON.parse(text);
    if (typeof body === "object" && body !== null && "message" in body) return body as ApiStatus;
  } catch {
    // A proxy in front of the API server may answer in plain text.
  }
  return text ? { message: text.replace(/\s+/g, " ").trim().slice(0, 200) } : {};
}

/** An error's message with its causes, since `fetch` hides the useful part in them. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const message = error.message || (error instanceof AggregateError ? describeError(error.errors[0]) : error.name);
  const cause = error.cause === undefined ? "" : describeError(error.cause);
  return message.includes(cause) ? message : `${message}: ${cause}`;
}
