import { type KubeObject, objectKey } from "../../common/kube-object.ts";
import type { Classes } from "../read/classes.ts";
import type { Controller } from "../read/controllers.ts";
import { refNamed } from "../read/inventory.ts";
import { carryAccess } from "./access.ts";
import { carryClients } from "./clients.ts";
import { carryDefaults } from "./defaults.ts";
import type { Draft } from "./draft.ts";
import { gatewayNeeds } from "./gateway-needs.ts";
import { carryHeaders } from "./headers.ts";
import { classManifests, type GatewayNeeds } from "./manifests.ts";
import { type PodPort, tellOfNetworkPolicies } from "./network-policies.ts";
import type { ControllerReport } from "./outcomes.ts";
import { carryPods, inheritInstalled } from "./pods.ts";
import { carryReferences } from "./references.ts";
import { carryService, type Doors, webTargets } from "./service.ts";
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

function carryDefaultBackend(draft: Draft): void {
  const flag = "--default-backend-service";
  const text = draft.text(flag);
  if (text) draft.carry(flag, { ingress: { defaultBackend: refNamed(text) ?? text } });
}
