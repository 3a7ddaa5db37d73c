import * as z from "zod";
import { isLabelValue } from "../../common/name-formats.ts";
import { isProblem, Problem, parseOr } from "../../common/problem.ts";
import type { Infrastructure, ServedGateway } from "../model/gateways.ts";
import { metadataKey } from "../profile/schema.ts";
import { checkTenantProfile, mergeProfiles, runsAtHome, screen } from "../profile/tenancy.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { profileAt } from "../snapshot/profiles.ts";
import { parametersRef } from "../values/schemas.ts";
import { checkAddress, ownServiceOf, requestedAddress, unsupportedAddress } from "./addresses.ts";

const labelValue = z.string().refine(isLabelValue, "Must be a valid label value");

const gatewaySchema = z.object({
  spec: z.object({
    addresses: z.array(requestedAddress).default([]),
    infrastructure: z
      .object({
        labels: z.record(metadataKey, labelValue).default({}),
        annotations: z.record(metadataKey, z.string()).default({}),
        parametersRef: parametersRef.optional(),
      })
      .prefault({}),
  }),
});

export function resolveInfrastructure(
  { object, gatewayClass }: ServedGateway,
  index: ObjectIndex,
): Infrastructure | Problem {
  const { name, rejected, profile: ofClass } = gatewayClass;
  if (rejected && !gatewayClass.object) return rejected;
  if (rejected) return new Problem(rejected.reason, `GatewayClass ${name} is not accepted: ${rejected.message}`);
  const parsed = parseOr(gatewaySchema, object, "Invalid");
  if (isProblem(parsed)) return parsed;
  const { addresses, infrastructure } = parsed.spec;
  const home = object.metadata.namespace ?? "default";
  const atHome = runsAtHome(ofClass, home);

  const own = infrastructure.parametersRef ? profileAt(infrastructure.parametersRef, home, index) : {};
  if (isProblem(own)) return own;
  const problem = checkTenantProfile(own, gatewayClass, atHome) ?? addresses.map(checkAddress).find(isProblem);
  if (problem) return problem;

  const ownService = ownServiceOf(addresses, home, index);
  // The configuration Secret would bring granted private keys into the namespace that the class keeps them out of.
  if (ownService && !atHome) {
    return unsupportedAddress(`GatewayClass ${name} runs its proxies itself, so an address cannot name a Service.`);
  }

  const labels = screen(infrastructure.labels, ofClass.allowedLabels, atHome);
  const annotations = screen(infrastructure.annotations, ofClass.allowedAnnotations, atHome);
  const onService = screen(own.service?.annotations ?? {}, ofClass.allowedAnnotations, atHome);
  const service = { ...own.service, annotations: { ...annotations.passed, ...onService.passed } };
  return {
    profile: mergeProfiles(ofClass, { ...own, service }),
    labels: labels.passed,
    annotations: annotations.passed,
    droppedKeys: [...new Set([...labels.dropped, ...annotations.dropped, ...onService.dropped])].sort(),
    addresses,
    ownService,
  };
}
