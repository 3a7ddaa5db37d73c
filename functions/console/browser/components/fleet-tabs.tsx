import type { VNode } from "preact";
import { asLastSeen } from "../state/address.ts";
import { FLEET_LINK, POLICIES_LINK } from "../state/place.ts";
import { useIsLimited } from "../state/token.ts";

const LINKS = { clusters: FLEET_LINK, policies: POLICIES_LINK };

export function FleetTabs({ current }: { current: keyof typeof LINKS }): VNode | null {
  if (useIsLimited()) return null;
  return (
    <nav class="tabs" aria-label="Views">
      {Object.entries(LINKS).map(([name, link]) => (
        <a key={name} href={asLastSeen(link)} aria-current={name === current ? "page" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}
