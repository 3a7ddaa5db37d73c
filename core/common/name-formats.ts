import * as z from "zod";

// The forms that the API server asks of names, labels and ports.

const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

/** Whether most kinds of object could have this name. The CRDs let a reference say `../../b/secrets/c`. */
export const isSubdomain = (text: string): boolean => text.length <= 253 && SUBDOMAIN.test(text);

export const isLabelValue = (text: string): boolean => LABEL_VALUE.test(text);

/** The key of a label or an annotation. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf("/");
  const name = text.slice(slash + 1);
  return name !== "" && isLabelValue(name) && (slash < 0 || isSubdomain(text.slice(0, slash)));
}

export const objectName = z.string().min(1).max(253);

export const portNumber = z.int().min(1).max(65535);
