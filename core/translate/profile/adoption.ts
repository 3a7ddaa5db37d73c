import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";

const className = z.string().regex(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/, "Must be an IngressClass's name");

export const adoptionSchema = z
  .strictObject({
    class: className.describe("The IngressClass, such as nginx. It may name any controller, and need not exist."),
    mode: z
      .enum(["Shadow", "TakeOver"])
      .describe("Shadow serves its Ingresses and leaves their status alone. TakeOver also writes the address there."),
    aliases: z
      .array(z.string().min(1).max(253))
      .max(32)
      .optional()
      .describe("Other names of classes, or values of kubernetes.io/ingress.class, that are served with it."),
    withoutClass: z
      .boolean()
      .optional()
      .describe("Whether Ingresses that name no class are served with it. By default, while it is the default class."),
  })
  .describe("Serves another controller's Ingresses as they are, under this profile.");

export type Adoption = DeepReadonly<z.output<typeof adoptionSchema>>;
