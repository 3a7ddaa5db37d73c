import { CERTIFICATES_GROUP, OPTIONAL_KINDS } from "../../core/common/kinds.ts";
import type { KubeObject } from "../../core/common/kube-object.ts";
import {
  DOORBELL_WEBHOOK,
  MANAGED_BY,
  MANAGED_BY_LABEL,
  RBAC_GROUP,
  ROUTING_LABEL,
  SERVICE_ACCOUNT_USER,
  SLICE_CONTROLLERS,
  SLICE_MANAGER_LABEL,
} from "../../core/common/names.ts";
import { installedMetadata } from "./metadata.ts";

export interface Doorbell {
  url: string;
  /** PEM certificates in base64, as the field of that name holds them. Without it, the system's roots are trusted. */
  caBundle?: string | undefined;
}

interface Hook {
  name: string;
  rules: Record<string, string[]>[];
  /** A CEL condition. One that fails to evaluate silently skips the ring, so each guards every field it reads. */
  when?: string;
  objectSelector?: { matchLabels: Record<string, string> };
}

const KUBERNETES_SLICE_CONTROLLERS = `[${SLICE_CONTROLLERS.map((name) => `'${name}'`).join(", ")}]`;

function rule(group: string, resources: string[], operations = ["CREATE", "UPDATE", "DELETE"]): Hook["rules"][number] {
  return { apiGroups: [group], apiVersions: ["*"], resources, operations };
}

/** `object` is null on a delete and `oldObject` on a create. */
function beforeOrAfter(conditions: string[]): string {
  return `[object, oldObject].exists(o, o != null && (${conditions.join(" || ")}))`;
}

function label(key: string): string {
  return `o.metadata.?labels[?'${key}']`;
}

/** A resource's name does not match its subresources, so no status write rings unless it is named here. */
const HOOKS: Hook[] = [
  {
    name: "routing",
    rules: [
      ...OPTIONAL_KINDS.map(({ group, plural }) => rule(group, [plural])),
      rule(CERTIFICATES_GROUP, ["clustertrustbundles"]),
      rule("", ["services"]),
    ],
  },
  {
    name: "proxies",
    rules: [
      rule("apps", ["deployments", "deployments/status"]),
      rule("", ["services/status"]),
      rule("autoscaling", ["horizontalpodautoscalers"]),
      rule("policy", ["poddisruptionbudgets"]),
      rule("", ["serviceaccounts"]),
      rule(RBAC_GROUP, ["roles", "rolebindings"]),
    ],
    objectSelector: { matchLabels: { [MANAGED_BY_LABEL]: MANAGED_BY } },
  },
  {
    name: "namespaces",
    rules: [rule("", ["namespaces"], ["UPDATE"])],
    when: "object.metadata.?labels != oldObject.metadata.?labels",
  },
  {
    name: "authorities",
    rules: [rule("", ["configmaps"])],
    when: beforeOrAfter(["o.?data[?'ca.crt'].hasValue()"]),
  },
  {
    name: "endpoints",
    rules: [rule("discovery.k8s.io", ["endpointslices"])],
    when: beforeOrAfter([
      `${label("service.kubernetes.io/headless")}.hasValue()`,
      `${label(ROUTING_LABEL)}.orValue('') == 'endpoints'`,
      `!(${label(SLICE_MANAGER_LABEL)}.orValue('') in ${KUBERNETES_SLICE_CONTROLLERS})`,
    ]),
  },
];

export function doorbellWebhook({ url, caBundle }: Doorbell): KubeObject {
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: installedMetadata(DOORBELL_WEBHOOK),
    webhooks: HOOKS.map(({ name, when, ...selection }) => ({
      name: `${name}.doorbell.wakegate.dev`,
      clientConfig: { url, ...(caBundle ? { caBundle } : {}) },
      admissionReviewVersions: ["v1"],
      failurePolicy: "Ignore",
      sideEffects: "NoneOnDryRun",
      timeoutSeconds: 2,
      ...selection,
      matchConditions: [
        { name: "not-a-dry-run", expression: "!request.?dryRun.orValue(false)" },
        { name: "not-by-wakegate", expression: `request.userInfo.?username.orValue('') != '${SERVICE_ACCOUNT_USER}'` },
        ...(when ? [{ name: "relevant", expression: when }] : []),
      ],
    })),
  };
}
