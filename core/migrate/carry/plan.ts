import { type KubeObject, objectKey } from "../../common/kube-object.ts";
import type { Classes } from "../read/classes.ts";
import type { Controller } from "../read/controllers.ts";
import { refNamed } from "../read/inventory.ts";
import { watchedNamespaces } from "../read/namespaces.ts";
import { carryAccess } from "./access.ts";
import { carryClients } from "./clients.ts";
import { carryDefaults } from "./defaults.ts";
import type { Draft } from "./draft.ts";
import { carryHeaders } from "./headers.ts";
import { classManifests, type GatewayNeeds } from "./manifests.ts";
import { type PodPort, tellOfNetworkPolicies } from "./network-policies.ts";
import type { ControllerReport } from "./outcomes.ts";
import { carryPods, inheritInstalled } from "./pods.ts";
import { carryReferences } from "./references.ts";
import { carryService, type Door, type Doors, webTargets } from "./service.ts";
import { readStreams } from "./streams.ts";
import { carryTls } from "./tls.ts";

export interface PlanOptions {
  readonly controllerName: string;
  readonly takeOver?: boolean | undefined;
  /** The names of settings whose loss the user has weighed. */
  readonly accepted?: readonly string[] | undefined;
}

/** What takes one controller's place. */
export interface Plan {
  readonly draft: Draft;
  readonly report: ControllerReport;
  readonly manifests: readonly KubeObject[];
}

/** `peers` are all the controllers with this class, itself among them. Only the first gets manifests. */
export async function planOf(
  draft: Draft,
  classes: Classes,
  peers: readonly Controller[],
  options: PlanOptions,
): Promise<Plan> {
  const { name, aliases, withoutClass } = classes;
  const { workload } = draft.controller;
  const adopt = { class: name, mode: options.takeOver ? "TakeOver" : "Shadow", aliases, withoutClass };
  draft.carry("--ingress-class", { ingress: { adopt } }, "guard lost");
  const needs = await carryAll(draft);
  if (peers.length > 1) {
    const message = `${peers.length} controllers serve the class ${name}, and the manifests carry only the first one's settings. Give each a class of its own.`;
    draft.tell("class", "guard lost", message);
  }
  const settings = draft.reports(options.accepted ?? []);
  // The manifests may be applied unread.
  if (settings.some(({ outcome }) => outcome === "guard lost")) {
    draft.profile = { ...draft.profile, service: { ...draft.profile.service, type: "ClusterIP" } };
  }
  const own = classManifests(
    `wakegate-${name.replace(/[^a-z0-9.-]/g, "-")}`,
    draft.profile,
    options.controllerName,
    needs,
  );
  return {
    draft,
    report: { workload: workload && objectKey(workload.object), classes: [name, ...aliases], settings },
    manifests: peers[0] === draft.controller ? [...draft.objects, ...own] : [],
  };
}

async function carryAll(draft: Draft): Promise<GatewayNeeds | undefined> {
  const { workload } = draft.controller;
  await draft.readConfigMap();
  // The guards come first, so that they are not what a full profile leaves out.
  carryAccess(draft);
  carryClients(draft);
  carryDefaults(draft);
  await carryHeaders(draft);
  carryTls(draft);
  carryReferences(draft);
  carryDefaultBackend(draft);
  inheritInstalled(draft);
  if (!workload) {
    const where = draft.inventory.isFiles
      ? "Add it to the files, with its ConfigMaps and its Service"
      : "You must be allowed to list those";
    draft.tell(
      "controller",
      "guard lost",
      `No Deployment or DaemonSet of ingress-nginx was found for this class, so its guards are not known. ${where}.`,
    );
    return undefined;
  }
  carryPods(draft, workload);
  const ports = carryService(draft, workload);
  const needs = await gatewayNeeds(draft, ports);
  tellOfNetworkPolicies(draft, workload, servedPorts(draft, ports, needs));
  return needs;
}

/** The controller's ports whose place the proxy takes. */
function servedPorts(draft: Draft, { doors }: Doors, needs: GatewayNeeds | undefined): PodPort[] {
  const web = webTargets(draft).map((target) => ({ protocol: "TCP", target }));
  const streams = (needs?.streams ?? []).map(({ protocol, port }) => ({
    protocol,
    target: doors?.find((door) => door.protocol === protocol && door.port === port)?.target ?? port,
  }));
  return [...web.filter(({ target }) => doors?.some((door) => door.target === target) ?? true), ...streams];
}

/** Nothing if the class can do with a proxy of its own. */
async function gatewayNeeds(draft: Draft, ports: Doors): Promise<GatewayNeeds | undefined> {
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

function carryDefaultBackend(draft: Draft): void {
  const flag = "--default-backend-service";
  const text = draft.text(flag);
  if (text) draft.carry(flag, { ingress: { defaultBackend: refNamed(text) ?? text } });
}
