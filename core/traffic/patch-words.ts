import { hiding, joined, type Phrase } from "../common/phrases.ts";
import { patchesOn } from "../translate/index.ts";
import type { Deployed } from "../translate/model/proxies.ts";

/** Empty without patches. Their values are left out, since one may be a credential. */
export function patchesText(deployed: Deployed): Phrase {
  const texts = patchesOn(deployed).map(([, patch]) => {
    const steps = patch.operations.map(({ op, path }) => `${op} ${path}`.trim());
    return hiding(`${patch.type} ${patch.name ?? "*"} (${steps.join(", ")})`, JSON.stringify(patch.operations));
  });
  return joined(texts, "; ");
}
