import type { KubeObject } from "../../core/translate/kube-object.ts";
import { MANAGED_BY, MANAGED_BY_LABEL } from "../../core/translate/names.ts";
import { STATUS_PORT } from "../../core/translate/proxy/status-port.ts";
import { TOKEN_SECRET_TYPE } from "./access.ts";
import { installedMetadata, WAKEGATE_USER } from "./metadata.ts";

const API_VERSION = "admissionregistration.k8s.io/v1";
const POLICY = "wakegate-writes";
const WRITES = ["CREATE", "UPDATE", "DELETE"];

const variables = [
  // `dyn`, because one policy covers several kinds and each expression would otherwise be checked against all.
  { name: "new", expression: "dyn(object)" },
  { name: "old", expression: "dyn(oldObject)" },
  { name: "both", expression: "[variables.new, variables.old].filter(o, o != null)" },
  { name: "writes", expression: "request.operation in ['CREATE', 'UPDATE'] ? request.resource.resource : ''" },
  { name: "pod", expression: "variables.new.spec.template.spec" },
  { name: "containers", expression: "variables.pod.containers + variables.pod.?initContainers.orValue([])" },
];

function whenWriting(resource: string, conditions: string[]): string {
  return `variables.writes != '${resource}' || (${conditions.join(" && ")})`;
}

function unchanged(path: string): string {
  return `variables.new.${path} == variables.old.${path}`;
}

const validations = [
  {
    message: `Wakegate may write only to objects labelled ${MANAGED_BY_LABEL}=${MANAGED_BY}.`,
    expression: `request.operation == 'CONNECT' || variables.both.all(o, o.metadata.?labels[?'${MANAGED_BY_LABEL}'].orValue('') == '${MANAGED_BY}')`,
  },
  {
    message: "Wakegate may not write a service account's token Secret.",
    expression: `request.resource.resource != 'secrets' || variables.both.all(o, o.?type.orValue('') != '${TOKEN_SECRET_TYPE}')`,
  },
  {
    message: "Wakegate may change only a pod's annotations.",
    expression: whenWriting(
      "pods",
      ["spec", "metadata.?labels", "metadata.?ownerReferences", "metadata.?finalizers"].map(unchanged),
    ),
  },
  {
    message: "Wakegate's pods may not name a service account or mount its token.",
    expression: whenWriting("deployments", [
      "variables.pod.?serviceAccountName.orValue('') == ''",
      "variables.pod.?automountServiceAccountToken.orValue(true) == false",
      "variables.pod.?volumes.orValue([]).all(v, v.?projected.?sources.orValue([]).all(s, !has(s.serviceAccountToken)))",
    ]),
  },
  {
    message: "Wakegate's pods may not use the host's namespaces, paths or ports.",
    expression: whenWriting("deployments", [
      ...["hostNetwork", "hostPID", "hostIPC"].map((field) => `variables.pod.?${field}.orValue(false) == false`),
      "variables.pod.?volumes.orValue([]).all(v, !has(v.hostPath))",
      "variables.containers.all(c, c.?ports.orValue([]).all(p, !has(p.hostPort)))",
    ]),
  },
  {
    message: "Wakegate's pods may not be privileged.",
    expression: whenWriting("deployments", [
      // The API server does not let a container that sets this be privileged.
      "variables.containers.all(c, c.?securityContext.?allowPrivilegeEscalation.orValue(true) == false)",
      "variables.containers.all(c, size(c.?securityContext.?capabilities.?add.orValue([])) == 0)",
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
    message: `Wakegate may reach a pod only on the status port, ${STATUS_PORT}.`,
    expression: `request.operation != 'CONNECT' || request.name.endsWith(':${STATUS_PORT}')`,
  },
];

/** Confines the service account to Wakegate's own objects, and those to what a proxy needs. */
export function writePolicy(): KubeObject[] {
  return [
    {
      apiVersion: API_VERSION,
      kind: "ValidatingAdmissionPolicy",
      metadata: installedMetadata(POLICY),
      spec: {
        failurePolicy: "Fail",
        matchConstraints: {
          resourceRules: [
            { apiGroups: [""], apiVersions: ["v1"], resources: ["services", "secrets", "pods"], operations: WRITES },
            { apiGroups: ["apps"], apiVersions: ["v1"], resources: ["deployments"], operations: WRITES },
            { apiGroups: [""], apiVersions: ["v1"], resources: ["pods/proxy"], operations: ["CONNECT"] },
          ],
        },
        matchConditions: [
          { name: "by-wakegate", expression: `request.userInfo.?username.orValue('') == '${WAKEGATE_USER}'` },
        ],
        variables,
        validations: validations.map((validation) => ({ ...validation, reason: "Forbidden" })),
      },
    },
    {
      apiVersion: API_VERSION,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: installedMetadata(POLICY),
      spec: { policyName: POLICY, validationActions: ["Deny"] },
    },
  ];
}
