import { CERTIFICATES_GROUP, GROUP_VERSIONS, OPTIONAL_KINDS } from "../common/kinds.ts";
import { RBAC_GROUP } from "../common/names.ts";

/** A rule of a Kubernetes role. */
export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

const READ = ["get", "list", "watch"];

export function rule(group: string, resources: string[], verbs: string[]): Rule {
  return { apiGroups: [group], resources, verbs };
}

function optionalKindRules(group: string): Rule[] {
  const kinds = OPTIONAL_KINDS.filter((kind) => kind.group === group);
  const statuses = kinds.filter(({ hasStatus }) => hasStatus).map(({ plural }) => `${plural}/status`);
  const read = rule(
    group,
    kinds.map(({ plural }) => plural),
    READ,
  );
  return statuses.length > 0 ? [read, rule(group, statuses, ["patch"])] : [read];
}

/** All that a pass needs. The manifests grant it, and `doctor` checks it. */
export function passRights(): Rule[] {
  return [
    ...Object.keys(GROUP_VERSIONS).flatMap(optionalKindRules),
    rule(CERTIFICATES_GROUP, ["clustertrustbundles"], ["get"]),
    {
      ...rule("apiextensions.k8s.io", ["customresourcedefinitions"], ["get"]),
      resourceNames: OPTIONAL_KINDS.map(({ plural, group }) => `${plural}.${group}`),
    },
    rule("", ["namespaces"], READ),
    rule("", ["configmaps"], ["get"]),
    rule("", ["events"], ["get", "create"]),
    rule("discovery.k8s.io", ["endpointslices"], READ),
    rule("", ["services", "secrets"], [...READ, "create", "patch", "delete"]),
    rule("apps", ["deployments"], [...READ, "create", "patch", "delete"]),
    rule("autoscaling", ["horizontalpodautoscalers"], [...READ, "create", "patch", "delete"]),
    rule("policy", ["poddisruptionbudgets"], [...READ, "create", "patch", "delete"]),
    rule("", ["serviceaccounts"], [...READ, "create", "patch", "delete"]),
    rule(RBAC_GROUP, ["roles", "rolebindings"], [...READ, "create", "patch", "delete"]),
    rule("", ["pods"], [...READ, "patch"]),
    rule("", ["pods/proxy"], ["get"]),
  ];
}
