import type { KubeObject } from "../../../common/kube-object.ts";
import type { Findings } from "../../values/diagnostics.ts";
import { type Annotations, isGuarding, PREFIX } from "./nginx/annotations.ts";

const OLD_DOMAIN = "ingress.kubernetes.io";

/** Subdomains count too, as in `traefik.ingress.kubernetes.io`. */
const DOMAINS = [
  OLD_DOMAIN,
  "nginx.org",
  "nginx.com",
  "haproxy.org",
  "haproxy.com",
  "haproxy-ingress.github.io",
  "konghq.com",
  "projectcontour.io",
  "ingress.cilium.io",
  "k8s.apisix.apache.org",
];

/** Their guards that are not named like nginx's, as `name value`. */
const GUARDING = /^\S*(?:middlewares|plugin|policies|cidrs|jwt|waf|security-groups)|^scheme internal$/;

/** No annotation of another controller is honoured, so an Ingress that relies on one of their guards is refused. */
export function reportOtherControllers({ metadata }: KubeObject, nginx: Annotations, findings: Findings): void {
  for (const [key, given] of Object.entries(metadata.annotations ?? {})) {
    const [domain = "", name] = key.split("/");
    if (!name || key.startsWith(PREFIX) || !DOMAINS.some((each) => `.${domain}`.endsWith(`.${each}`))) continue;
    const value = `${given}`.trim();
    // Charts often write an annotation once for each controller.
    if (nginx.values.get(name) === value) continue;
    if (isGuarding(name, value) || GUARDING.test(`${name} ${value}`)) {
      findings.refuse(`${key} cannot be honoured. It may guard access, and is another controller's.`);
    } else if (domain === OLD_DOMAIN) {
      findings.note("NoEffect", `${key} has no effect. By default ingress-nginx too reads only ${PREFIX}${name}.`);
    } else findings.warn("AnnotationIgnored", `${key} is ignored. It is another controller's.`);
  }
}
