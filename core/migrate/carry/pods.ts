import { fieldsOf, isFields, type KubeObject, listIn, namespaceOf, objectKey } from "../../common/kube-object.ts";
import { INSTALLED_PROFILE } from "../../translate/index.ts";
import type { Workload } from "../read/controllers.ts";
import { ofKind } from "../read/inventory.ts";
import type { Draft } from "./draft.ts";

/** Files here replace or extend nginx's configuration. */
const CONFIGURATION = /^\/(?:chroot\/)?etc\/nginx(?:\/?$|\/(?:template|lua|nginx\.conf))/;
const FOR_A_DAEMON_SET = 2;

export function carryPods(draft: Draft, workload: Workload): void {
  const { object, spec, container } = workload;
  for (const { mountPath } of container.volumeMounts.filter((mount) => CONFIGURATION.test(mount.mountPath))) {
    const message = `A volume at ${mountPath} changes nginx's template or scripts, and may guard access. Move what it does to the profile.`;
    draft.tell("template", "guard lost", message);
  }
  const autoscaler = ofKind(draft.inventory, "HorizontalPodAutoscaler").find((each) => scales(each, object));
  if (autoscaler) carryAutoscaler(draft, autoscaler);
  else if (object.kind === "DaemonSet") {
    draft.carry("replicas", { replicas: FOR_A_DAEMON_SET });
    draft.tell(
      "replicas",
      "lost",
      `The proxy is a Deployment, with ${FOR_A_DAEMON_SET} pods. Set \`replicas\` to suit.`,
    );
  } else if (draft.carry("replicas", { replicas: spec.replicas || 1 }))
    draft.tell("replicas", "carried", "In `replicas`.");
  const { nodeSelector, tolerations, affinity } = spec.template.spec;
  // Rules about other pods name ingress-nginx's labels.
  const nodeAffinity = isFields(affinity) ? affinity.nodeAffinity : undefined;
  draft.carry("scheduling", { scheduling: { nodeSelector, tolerations, affinity: { nodeAffinity } } });
}

function scales(autoscaler: KubeObject, workload: KubeObject): boolean {
  const target = isFields(autoscaler.spec) ? autoscaler.spec.scaleTargetRef : undefined;
  const isNamed = isFields(target) && target.kind === workload.kind && target.name === workload.metadata.name;
  return isNamed && namespaceOf(autoscaler) === namespaceOf(workload);
}

function carryAutoscaler(draft: Draft, { spec }: KubeObject): void {
  const { minReplicas, maxReplicas, targetCPUUtilizationPercentage: older } = fieldsOf(spec);
  const cpu = listIn(spec, "metrics")
    .map(({ resource }) => resource)
    .filter(isFields)
    .find(({ name }) => name === "cpu")?.target;
  const targetCPUUtilizationPercentage = isFields(cpu) ? cpu.averageUtilization : older;
  if (draft.carry("replicas", { autoscaling: { minReplicas, maxReplicas, targetCPUUtilizationPercentage } })) {
    draft.tell("replicas", "carried", "In `autoscaling`, which goes by CPU alone.");
  }
}

/** A cluster that needs its own image or pod security for one proxy needs them for this one. */
export function inheritInstalled(draft: Draft): void {
  const installed = draft.inventory.objects.find((object) => objectKey(object) === `ProxyProfile/${INSTALLED_PROFILE}`);
  const { image, imagePullSecrets, podSecurityContext } = fieldsOf(installed?.spec);
  draft.carry("image", { image, imagePullSecrets, podSecurityContext });
}
