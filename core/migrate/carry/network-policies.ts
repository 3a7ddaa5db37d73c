import * as z from "zod";
import { type KubeObject, namespaceOf, objectKey } from "../../common/kube-object.ts";
import { labelSelector, selects } from "../../translate/index.ts";
import type { Workload } from "../read/controllers.ts";
import { ofKind } from "../read/inventory.ts";
import type { Draft } from "./draft.ts";

const ruleSchema = z.object({
  from: z
    .array(z.object({ ipBlock: z.object({ cidr: z.string(), except: z.array(z.string()).default([]) }).optional() }))
    .default([]),
  ports: z
    .array(
      z.object({
        protocol: z.string().default("TCP"),
        port: z.union([z.number(), z.string()]).optional(),
        endPort: z.number().optional(),
      }),
    )
    .default([]),
});
const specSchema = z.object({
  podSelector: labelSelector.prefault({}),
  policyTypes: z.array(z.string()).default([]),
  ingress: z.array(ruleSchema).default([]),
});

type Rule = z.output<typeof ruleSchema>;

/** A port of the controller's pods. */
export interface PodPort {
  readonly protocol: string;
  readonly target: number;
}

/** The proxy's pods are in another namespace, where no policy of the controller's reaches. */
export function tellOfNetworkPolicies(draft: Draft, workload: Workload, served: readonly PodPort[]): void {
  const policies = ofKind(draft.inventory, "NetworkPolicy").flatMap((object) => {
    const rules = rulesFor(workload, object);
    return rules ? { key: objectKey(object), rules } : [];
  });
  const open = policies.flatMap(({ rules }) => rules).filter(admitsAll);
  if (policies.length === 0 || served.every((port) => open.some((rule) => covers(rule, port, workload)))) return;
  const keys = policies.map(({ key }) => key).sort();
  const message = `${keys.join(", ")}: not every client may reach the controller's pods. Write such a policy for the proxy's, or set \`service.loadBalancerSourceRanges\`.`;
  draft.tell("NetworkPolicy", "guard lost", message);
}

/** Nothing if the policy does not limit who reaches these pods. One that cannot be read admits nobody. */
function rulesFor({ object, spec: { template } }: Workload, policy: KubeObject): Rule[] | undefined {
  if (namespaceOf(policy) !== namespaceOf(object)) return undefined;
  const spec = specSchema.safeParse(policy.spec ?? {}).data;
  if (!spec) return [];
  const isInbound = spec.policyTypes.length === 0 || spec.policyTypes.includes("Ingress");
  const labels = new Map(Object.entries(template.metadata.labels));
  return isInbound && selects(spec.podSelector, labels) ? spec.ingress : undefined;
}

function admitsAll({ from }: Rule): boolean {
  return from.length === 0 || from.some(({ ipBlock }) => ipBlock?.cidr === "0.0.0.0/0" && ipBlock.except.length === 0);
}

function covers({ ports }: Rule, { protocol, target }: PodPort, { container }: Workload): boolean {
  const has = ({ port, endPort }: Rule["ports"][number]): boolean =>
    typeof port === "number"
      ? port <= target && target <= (endPort ?? port)
      : !port || container.ports.some(({ name, containerPort }) => name === port && containerPort === target);
  return ports.length === 0 || ports.some((each) => each.protocol === protocol && has(each));
}
