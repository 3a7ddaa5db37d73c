import { fieldsOf, type KubeObject } from "../../common/kube-object.ts";
import { FIRST_PART, FOLLOWS_FILE, HEAD_FILE } from "../../delivery/bundle.ts";
import { isHead } from "../../delivery/secrets.ts";
import { SECRETS } from "../../kube/builtin.ts";
import { isEqual, project } from "../plan/compare.ts";
import { HASH_ANNOTATION, type ObjectWrite } from "../plan/objects.ts";
import type { Workspace } from "./writes.ts";

/** A head names the version that it replaces, or where there is none, one that is later than any it may have had. */
export function withFollows({ view }: Workspace, { object, live }: ObjectWrite): KubeObject {
  if (!isHead(object)) return object;
  const follows = live?.metadata.resourceVersion ?? view.positionOf(SECRETS.kind);
  return { ...object, data: { ...fieldsOf(object.data), [FOLLOWS_FILE]: btoa(`${follows}\n`) } };
}

/** All that translate reads of a head, but for the bundle. */
function besideBundle({ metadata: { labels, annotations }, data }: KubeObject): object {
  const bundle = { [HEAD_FILE]: undefined, [FIRST_PART]: undefined, [FOLLOWS_FILE]: undefined };
  return [labels, { ...annotations, [HASH_ANNOTATION]: undefined }, { ...fieldsOf(data), ...bundle }];
}

/** Whether a write has only stored the bundle that was rendered, so that to translate again would give the same. */
export function storesOnlyBundle({ object, live }: ObjectWrite, stored: KubeObject): boolean {
  return (
    isHead(object) &&
    live !== undefined &&
    isEqual(besideBundle(live), besideBundle(stored)) &&
    isEqual(project(stored.data, object.data), object.data)
  );
}
