import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "../../infra/local/control-plane.ts";

export type TestControlPlane = ControlPlane;

/**
 * A real API server of the test's own, with its administrator's `request` and `apply`. `request` returns the parsed
 * body, sends PATCH as a merge patch unless told otherwise, and throws an error with a `status` on failure.
 */
export function startTestControlPlane({ crds = "experimental", release }: Partial<ControlPlaneOptions> = {}) {
  return startControlPlane({ crds, release });
}
