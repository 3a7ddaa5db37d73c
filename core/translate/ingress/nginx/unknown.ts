import type { Annotations } from "./annotations.ts";

const GUARDING = /auth|snippet|modsecurity|owasp|(?:white|allow|deny|black|block)-?list|satisfy|^proxy-ssl-verify$/;
/** Named like guards, but without them no more requests get through. */
const HARMLESS =
  /^(?:auth-(?:realm|signin.*|cache-.*|keepalive.*|tls-(?:error-page|verify-depth|pass-.*))|limit-(?:white|allow)list)$/;
const SWITCHED_OFF = /^(?:enable-\S+ false|proxy-ssl-verify off|satisfy all|\S+-snippet )$/i;

export function isGuarding(name: string, value: string): boolean {
  return GUARDING.test(name) && !HARMLESS.test(name) && !SWITCHED_OFF.test(`${name} ${value}`);
}

export function reportUnread(annotations: Annotations, why: string): void {
  for (const [name, value] of annotations.unread()) {
    if (isGuarding(name, value)) annotations.refuse(name, `It may guard access. ${why}`);
    else annotations.warn(name, `is ignored. ${why}`);
  }
}
