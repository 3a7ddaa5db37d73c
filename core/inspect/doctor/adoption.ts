import { objectKey, refKey } from "../../common/kube-object.ts";
import { counted } from "../../common/phrases.ts";
import { assignAddresses } from "../../translate/index.ts";
import type { ResolvedIngressClass } from "../../translate/model/routes.ts";
import type { Inspected } from "../subject/open.ts";
import { checksOf, listed } from "./checks.ts";
import type { Check } from "./schema.ts";

const { ok, warning, failed } = checksOf("proxies");

/** For each adopted class: its mode, its address, and what stands in the way of the next step. */
export function checkAdoptions(inspected: Inspected): Check[] {
  const mistakes = inspected.translation.diagnostics
    .filter(({ reason }) => reason.startsWith("Adoption"))
    .map(({ object, message }) => warning(`${refKey(object)}: ${message}`, "Correct that profile."));
  return [...inspected.model.ingressClasses.flatMap((each) => checkClass(each, inspected)), ...mistakes];
}

function checkClass(ingressClass: ResolvedIngressClass, { model, deployed, translation }: Inspected): Check[] {
  const { adopted, gateway, leaving } = ingressClass;
  if (!adopted) return [];
  const name = `IngressClass/${ingressClass.name}`;
  const isShadow = adopted.mode === "Shadow";
  const ingresses = model.ingresses.filter((each) => each.ingressClass === ingressClass);
  const site = [...deployed].find(([{ object }]) => object === (leaving?.object ?? gateway.object))?.[1].site;
  const address = listed(site ? assignAddresses(site).addresses.map(({ value }) => value) : []);
  const where = address ? `at ${address}` : "and has no address yet";
  const summary = `${name} is ${isShadow ? "served in the shadow" : "taken over"} ${where}. It has ${counted(ingresses.length, "Ingress")}.`;

  const keys = new Set(ingresses.map(({ object }) => objectKey(object)));
  const refused = ingresses.filter(({ state }) => state !== "served").map(({ object }) => objectKey(object));
  const contests = translation.diagnostics.filter(
    ({ reason, object }) => reason === "StatusContested" && keys.has(refKey(object)),
  );
  const contested = listed(contests.map(({ object }) => refKey(object)));
  const checks = [
    keys.size > 0 ? ok(summary) : warning(summary, `Check spec.ingress.adopt.class in ${refKey(adopted.profile)}.`),
    gateway.rejected && warning(`${name}: ${gateway.rejected.message}`, "Restore or correct it."),
    refused.length > 0 &&
      (isShadow ? warning : failed)(
        `${name} does not serve ${listed(refused)}.`,
        "See why with `wakegate migrate`, or in their Events.",
      ),
    contests[0] && warning(`Another controller still writes the address of ${contested}.`, contests[0].message),
  ];
  return checks.flatMap((check) => check || []);
}
