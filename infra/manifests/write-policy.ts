import type { KubeObject } from "../../core/common/kube-object.ts";
import {
  AGENT,
  LABELLED_BY_LABEL,
  MANAGED_BY,
  MANAGED_BY_LABEL,
  PROXY_ACCOUNT_PREFIX,
  PROXY_LABEL,
  RBAC_GROUP,
  ROUTING_LABEL,
  SYSTEM_NAMESPACE,
  WAKEGATE_GROUP,
  WRITE_POLICY,
} from "../../core/common/names.ts";
import { PRIVATE_STATUS_PORT, STATUS_PORT } from "../../core/delivery/status-port.ts";
import { TOKEN_SECRET_TYPE } from "./access.ts";
import { confinement } from "./confinement.ts";
import { installedMetadata } from "./metadata.ts";

const labelsOf = (object: string): string => `${object}.metadata.?labels.orValue({})`;
const [before, after] = [labelsOf("variables.old"), labelsOf("variables.new")];

const keepsOtherLabels = (from: string, to: string): string =>
  `${from}.all(k, k in ['${ROUTING_LABEL}', '${LABELLED_BY_LABEL}'] || (k in ${to} && ${to}[k] == ${from}[k]))`;

/** The request only adds Wakegate's routing label to a user's Service, or takes it back. */
export const ONLY_LABELS_A_BACKEND = `(${[
  "request.operation == 'UPDATE'",
  "request.resource.resource == 'services'",
  ...["spec", "metadata.?annotations", "metadata.?ownerReferences", "metadata.?finalizers"].map(
    (path) => `variables.new.${path} == variables.old.${path}`,
  ),
  keepsOtherLabels(before, after),
  keepsOtherLabels(after, before),
  // Without its companion, the routing label is the user's and decides where traffic goes.
  ...[before, after].map((labels) => `(!('${ROUTING_LABEL}' in ${labels}) || '${LABELLED_BY_LABEL}' in ${labels})`),
].join(" && ")})`;

const WRITES = ["CREATE", "UPDATE", "DELETE"];

const variables = [
  // `dyn`, because one policy covers several kinds and each expression would otherwise be checked against all.
  { name: "new", expression: "dyn(object)" },
  { name: "old", expression: "dyn(oldObject)" },
  { name: "both", expression: "[variables.new, variables.old].filter(o, o != null)" },
  { name: "writes", expression: "request.operation in ['CREATE', 'UPDATE'] ? request.resource.resource : ''" },
  { name: "pod", expression: "variables.new.spec.template.spec" },
  // What an administrator added, such as a sidecar, must not block every later write. So only changes are judged.
  { name: "oldPod", expression: "variables.old == null ? dyn({}) : variables.old.spec.template.spec" },
  { name: "account", expression: `'${PROXY_ACCOUNT_PREFIX}' + ${after}[?'${PROXY_LABEL}'].orValue('')` },
  { name: "containers", expression: containersOf("pod") },
  { name: "oldContainers", expression: containersOf("oldPod") },
  {
    name: "volumes",
    expression: "variables.pod.?volumes.orValue([]).filter(v, !(v in variables.oldPod.?volumes.orValue([])))",
  },
];

function whenWriting(resource: string, conditions: string[]): string {
  return `variables.writes != '${resource}' || (${conditions.join(" && ")})`;
}

function containersOf(pod: string): string {
  return `variables.${pod}.?containers.orValue([]) + variables.${pod}.?initContainers.orValue([])`;
}

/** The pod's field has the safe value, or the one it had before. */
function podField(field: string, safe: string): string {
  return `(variables.pod.?${field}.orValue(${safe}) == ${safe} || variables.pod.?${field} == variables.oldPod.?${field})`;
}

/** Every container meets the condition, or has that field as it had it before. */
function containerField(field: string, condition: string): string {
  return `variables.containers.all(c, (${condition}) || variables.oldContainers.exists(o, o.name == c.name && o.?${field} == c.?${field}))`;
}

function unchanged(path: string): string {
  return `variables.new.${path} == variables.old.${path}`;
}

const HAS_OWN_ACCOUNT = "variables.pod.?serviceAccountName.orValue('') == variables.account";
const KEEPS_ACCOUNT = "variables.pod.?serviceAccountName == variables.oldPod.?serviceAccountName";
const PROXY_SECRETS = "-wakegate(-[ab][1-9])?$";

const validations = [
  {
    message: `Wakegate may write only to objects labelled ${MANAGED_BY_LABEL}=${MANAGED_BY}.`,
    expression: `request.operation == 'CONNECT' || variables.both.all(o, o.metadata.?labels[?'${MANAGED_BY_LABEL}'].orValue('') == '${MANAGED_BY}') || ${ONLY_LABELS_A_BACKEND}`,
  },
  {
    message: "Wakegate may not write a service account's token Secret.",
    expression: `request.resource.resource != 'secrets' || variables.both.all(o, o.?type.orValue('') != '${TOKEN_SECRET_TYPE}')`,
  },
  {
    // By name, so that it cannot create them either. The role has no right to write the agent's ConfigMaps or CronJob.
    message: "Wakegate may not write or scale its own agent, or write that agent's token.",
    expression: `request.operation == 'CONNECT' || request.namespace != '${SYSTEM_NAMESPACE}' || variables.both.all(o, o.metadata.name != '${AGENT}' && o.?spec.?scaleTargetRef.?name.orValue('') != '${AGENT}')`,
  },
  {
    message: "Wakegate may change only a pod's annotations.",
    expression: whenWriting(
      "pods",
      ["spec", "metadata.?labels", "metadata.?ownerReferences", "metadata.?finalizers"].map(unchanged),
    ),
  },
  {
    message:
      "Wakegate's pods may name no service account but their proxy's, and mount no token but its own for the API server.",
    expression: whenWriting("deployments", [
      `(${HAS_OWN_ACCOUNT} || ${podField("serviceAccountName", "''")})`,
      "variables.pod.?automountServiceAccountToken.orValue(true) == false",
      // Under another account, a volume that was there before gives another token.
      `(${KEEPS_ACCOUNT} ? variables.volumes : variables.pod.?volumes.orValue([])).all(v, v.?projected.?sources.orValue([]).all(s, !has(s.serviceAccountToken) || (${HAS_OWN_ACCOUNT} && s.serviceAccountToken.?audience.orValue('') == '')))`,
    ]),
  },
  {
    message: `Wakegate may write only the service accounts, roles and bindings that are named ${PROXY_ACCOUNT_PREFIX}ID.`,
    expression: `!(request.resource.resource in ['serviceaccounts', 'roles', 'rolebindings']) || variables.both.all(o, o.metadata.name.startsWith('${PROXY_ACCOUNT_PREFIX}'))`,
  },
  {
    // An annotation can give an account a cloud's identity.
    message: "Wakegate may give a service account no Secret, and no label or annotation but its own.",
    expression: whenWriting("serviceaccounts", [
      ...["secrets", "imagePullSecrets"].map(
        (field) => `(!has(variables.new.${field}) || (variables.old != null && ${unchanged(`?${field}`)}))`,
      ),
      ...["labels", "annotations"].map(
        (field) =>
          `variables.new.metadata.?${field}.orValue({}).all(k, k.startsWith('${WAKEGATE_GROUP}/') || k == '${MANAGED_BY_LABEL}' || (variables.old != null && ${unchanged(`metadata.?${field}[?k]`)}))`,
      ),
    ]),
  },
  {
    message: "Wakegate's roles may only get and watch a proxy's Secrets, by name.",
    expression: whenWriting("roles", [
      `variables.new.?rules.orValue([]).all(r, r.?apiGroups.orValue([]) == [''] && r.?resources.orValue([]) == ['secrets'] && r.verbs.all(v, v in ['get', 'watch']) && size(r.?resourceNames.orValue([])) > 0 && r.resourceNames.all(n, n.matches('${PROXY_SECRETS}')))`,
    ]),
  },
  {
    message: "Wakegate may bind a proxy's role only to the service account of the same name and namespace.",
    expression: whenWriting("rolebindings", [
      "variables.new.roleRef.kind == 'Role' && variables.new.roleRef.name == variables.new.metadata.name",
      "variables.new.?subjects.orValue([]).all(s, s.kind == 'ServiceAccount' && s.name == variables.new.metadata.name && s.?namespace.orValue('') == request.namespace)",
    ]),
  },
  {
    message: "Wakegate's pods may not use the host's namespaces, paths or ports.",
    expression: whenWriting("deployments", [
      ...["hostNetwork", "hostPID", "hostIPC"].map((field) => podField(field, "false")),
      "variables.volumes.all(v, !has(v.hostPath))",
      containerField("ports", "c.?ports.orValue([]).all(p, !has(p.hostPort))"),
    ]),
  },
  {
    message: "Wakegate's pods may not be privileged.",
    expression: whenWriting("deployments", [
      // The API server does not let a container that sets this be privileged.
      containerField("securityContext", "c.?securityContext.?allowPrivilegeEscalation.orValue(true) == false"),
      containerField("securityContext", "size(c.?securityContext.?capabilities.?add.orValue([])) == 0"),
    ]),
  },
  {
    // Addresses that an administrator added must not block every later change to the Service.
    message: "Wakegate may not set a Service's externalIPs.",
    expression: whenWriting("services", [
      "variables.new.spec.?externalIPs.orValue([]).all(ip, variables.old != null && ip in variables.old.spec.?externalIPs.orValue([]))",
    ]),
  },
  {
    message: `Wakegate may reach a pod only on the status port, ${STATUS_PORT} or ${PRIVATE_STATUS_PORT}.`,
    expression: `request.operation != 'CONNECT' || request.name.endsWith(':${STATUS_PORT}') || request.name.endsWith(':${PRIVATE_STATUS_PORT}')`,
  },
];

/** Confines the service account to Wakegate's own objects, and those to what a proxy needs. */
export function writePolicy(): KubeObject[] {
  return confinement(installedMetadata(WRITE_POLICY), {
    matchConstraints: {
      resourceRules: [
        {
          apiGroups: [""],
          apiVersions: ["v1"],
          resources: ["services", "secrets", "pods", "serviceaccounts"],
          operations: WRITES,
        },
        { apiGroups: [RBAC_GROUP], apiVersions: ["v1"], resources: ["roles", "rolebindings"], operations: WRITES },
        { apiGroups: ["apps"], apiVersions: ["v1"], resources: ["deployments"], operations: WRITES },
        {
          apiGroups: ["autoscaling"],
          apiVersions: ["v2"],
          resources: ["horizontalpodautoscalers"],
          operations: WRITES,
        },
        { apiGroups: ["policy"], apiVersions: ["v1"], resources: ["poddisruptionbudgets"], operations: WRITES },
        { apiGroups: [""], apiVersions: ["v1"], resources: ["pods/proxy"], operations: ["CONNECT"] },
      ],
    },
    variables,
    validations,
  });
}
