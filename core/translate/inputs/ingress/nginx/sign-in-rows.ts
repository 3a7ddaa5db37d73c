import type { AnnotationRow } from "./row.ts";

const WITH_URL = { support: "honoured", goesWith: ["auth-url"] } as const;

export const SIGN_IN_ROWS: AnnotationRow[] = [
  {
    names: ["auth-type", "auth-secret", "auth-secret-type"],
    support: "honoured",
    effect: "Asks for a password from an `htpasswd` file, and keeps `Authorization` from the backend.",
    differs:
      "`digest`, or a Secret with no usable user, closes the Ingress. Users with a [costly hash](../passwords.md#the-file) cannot sign in.",
  },
  {
    names: ["auth-realm"],
    support: "honoured",
    effect: "The realm that a browser is told.",
    differs: "`off` is a realm like any other, and does not lift the password.",
    goesWith: ["auth-type"],
  },
  {
    names: ["auth-url"],
    support: "honoured",
    effect: "Asks a service, the judge, first. 2xx allows, 401 and 403 are returned, and the rest is 500.",
    differs:
      "A judge in another namespace or outside the cluster [needs consent](../ingress-sign-in.md#where-the-judge-can-be). Its host can hold no variable but `$host`.",
  },
  {
    names: ["auth-signin", "auth-signin-redirect-param"],
    ...WITH_URL,
    effect: "Redirects the judge's 401 there, with the way back in the parameter `rd` or the one given.",
  },
  {
    names: ["auth-response-headers"],
    ...WITH_URL,
    effect: "Copies these headers from the judge's answer to the request, in place of the client's own.",
  },
  {
    names: ["auth-method"],
    ...WITH_URL,
    effect: "The method that the judge is asked with. It also gets `X-Original-URI` and `X-Scheme`.",
    differs: "`CONNECT` closes the Ingress.",
  },
  { names: ["auth-request-redirect"], ...WITH_URL, effect: "The judge's `X-Auth-Request-Redirect`." },
  {
    names: ["auth-proxy-set-headers"],
    ...WITH_URL,
    effect: "A ConfigMap of more headers for the judge.",
    differs: "It must be in the Ingress's namespace. A change to it shows at the next resync.",
  },
  {
    names: ["auth-snippet"],
    ...WITH_URL,
    effect: "Changes the judge's request, or answers in its place.",
    differs: "Any but [these directives](../ingress-sign-in.md#auth-snippet) closes the Ingress.",
  },
  {
    names: ["auth-always-set-cookie"],
    ...WITH_URL,
    effect: "The judge's cookies reach the client with errors too.",
  },
  {
    names: ["auth-cache-key"],
    ...WITH_URL,
    effect: "Keeps the judge's answers under this key, for each rule and host.",
    differs: "Each worker thread has its own cache, of 4 MiB.",
  },
  {
    names: ["auth-cache-duration"],
    support: "honoured",
    effect: "How long answers are kept, by status. The default is `200 202 401 5m`.",
    differs: "The judge's `max-age` can shorten that, but not extend it.",
    goesWith: ["auth-cache-key"],
  },
  {
    names: ["auth-keepalive", "auth-keepalive-requests", "auth-keepalive-timeout", "auth-keepalive-share-vars"],
    support: "needs nothing",
    effect: "Connections to the judge are always reused, and its request sees the client's variables.",
  },
  {
    names: ["satisfy"],
    support: "honoured",
    effect: "With `any`, one of the allowed addresses, the password and the judge is enough.",
    differs: "It never lifts a guard of a RoutePolicy or of the class.",
  },
  {
    names: ["enable-global-auth"],
    support: "honoured",
    effect: "`false` exempts the Ingress from the [class's sign-in](../ingress-sign-in.md#for-a-whole-class).",
  },
];
