import * as z from "zod";
import { WAKEGATE_GROUP } from "../../common/names.ts";
import { isProblem, type Problem, parseOr } from "../../common/problem.ts";
import { type Profile, proxyProfileSpecSchema } from "../profile/schema.ts";
import { invalidParameters } from "../profile/tenancy.ts";
import { withCollectorOrigin } from "../profile/tracing.ts";
import type { ParametersRef } from "../values/schemas.ts";
import type { ObjectIndex } from "./object-index.ts";

const profileSchema = z.object({ spec: proxyProfileSpecSchema.default({}) });

/** The profile that a `parametersRef` names. */
export function profileAt(
  { group, kind, name }: ParametersRef,
  namespace: string | undefined,
  index: ObjectIndex,
): Profile | Problem {
  if (group !== WAKEGATE_GROUP || kind !== "ProxyProfile") {
    return invalidParameters(
      `parametersRef names a ${kind} of group "${group}". Only a ProxyProfile of group "${WAKEGATE_GROUP}" is supported.`,
    );
  }
  if (!namespace) return invalidParameters("parametersRef needs the ProxyProfile's namespace.");
  const object = index.get({ kind, namespace, name });
  if (!object) return invalidParameters(`ProxyProfile ${namespace}/${name} does not exist.`);
  const parsed = parseOr(profileSchema, object, "InvalidParameters");
  return isProblem(parsed)
    ? invalidParameters(`ProxyProfile ${namespace}/${name}: ${parsed.message}`)
    : withCollectorOrigin(parsed.spec, namespace);
}
