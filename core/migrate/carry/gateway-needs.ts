import { refNamed } from "../read/inventory.ts";
import { watchedNamespaces } from "../read/namespaces.ts";
import type { Draft } from "./draft.ts";
import type { GatewayNeeds } from "./manifests.ts";
import type { Door, Doors } from "./service.ts";
import { readStreams } from "./streams.ts";

/** Nothing if the class can do with a proxy of its own. */
export async function gatewayNeeds(draft: Draft, ports: Doors): Promise<GatewayNeeds | undefined> {
  const streams = await readStreams(draft, ports);
  const watched = watchedNamespaces(draft.controller);
  if (!watched) {
    const flag = draft.text("--watch-namespace") ? "--watch-namespace" : "--watch-namespace-selector";
    draft.tell(flag, "guard lost", "Its value could not be read, so all namespaces are served.");
  }
  const httpPorts = webPorts(draft, ports.doors);
  const certificate = defaultCertificate(draft);
  if (streams.length > 0 || watched?.length || httpPorts.some((port) => port !== 80)) {
    if (draft.profile.ingress?.defaultBackend) {
      draft.tell(
        "--default-backend-service",
        "lost",
        "It gets custom errors. But the class shares a Gateway, where a request that matches no rule gets a plain 404.",
      );
    }
    return {
      httpPorts,
      streams,
      watched: watched ?? [],
      certificate: httpPorts.includes(443) ? undefined : certificate,
    };
  }
  draft.carry("--default-ssl-certificate", { ingress: { defaultCertificate: certificate } });
  return undefined;
}

/** Gives the ports for plain HTTP. Among them is 443 if TLS ends at the load balancer. */
function webPorts(draft: Draft, doors: readonly Door[] | undefined): number[] {
  const portsTo = (flag: string, usual: number): number[] =>
    doors?.flatMap(({ port, protocol, target }) =>
      protocol === "TCP" && target === (draft.number(flag) ?? usual) ? port : [],
    ) ?? [usual];
  const http = portsTo("--http-port", 80);
  if (http.length === 0) {
    draft.carry("port 80", { ingress: { annotationDefaults: { "force-ssl-redirect": "true" } } });
    draft.tell(
      "port 80",
      "lost",
      "The old Service has no port for plain HTTP. The proxy's has, and by default only redirects there.",
    );
  } else if (!http.includes(80) && doors?.some(({ port }) => port === 80)) {
    draft.tell("port 80", "lost", "It led to a port of nginx's that serves no Ingress, so the proxy does not open it.");
  }
  for (const port of portsTo("--https-port", 443).filter((each) => each !== 443)) {
    draft.tell(`port ${port}`, "lost", "The proxy serves HTTPS on port 443.");
  }
  return http.length > 0 ? http : [80];
}

function defaultCertificate(draft: Draft): GatewayNeeds["certificate"] {
  const flag = "--default-ssl-certificate";
  const text = draft.text(flag);
  const ref = text === undefined ? undefined : refNamed(text);
  if (text && !ref) draft.tell(flag, "lost", "Its value is not namespace/name.");
  const rejects = draft.isOn("ssl-reject-handshake");
  if (!text && !rejects) {
    const message =
      "A host without a certificate gets no self-signed one, so its handshakes fail. If a load balancer relies on that one, set `ingress.defaultCertificate`.";
    draft.tell("default certificate", "lost", message);
  }
  if (!ref || !rejects) return ref;
  draft.tell(
    "ssl-reject-handshake",
    "lost",
    "A client that names an unknown host gets the default certificate, and then 404.",
  );
  return ref;
}
