import { type FleetDiff, fleetDiffSchema } from "../../core/inspect/diff/schema.ts";
import {
  type Applied,
  appliedSchema,
  type FleetDiffRequest,
  type Plan,
  type PolicyStatus,
  type PolicySummary,
  planSchema,
  policyListSchema,
  policyStatusSchema,
} from "../../functions/rollout/schemas.ts";
import { type AdminClient, Refusal } from "../cluster/admin-client.ts";
import { mistakeIn, type PolicyFile } from "./documents.ts";

const POLICIES = "/fleet/policies";
const MISTAKES = [400, 413, 422];

/** No answer at all, or a refusal that may pass. */
export function isHiccup(error: unknown): boolean {
  return !(error instanceof Refusal) || error.isTransient;
}

function blaming(file: PolicyFile): (error: unknown) => never {
  return (error) => {
    throw error instanceof Refusal && MISTAKES.includes(error.status) ? mistakeIn(file, error.message) : error;
  };
}

/** The admin API's routes for fleet policies. */
export class PolicyClient {
  readonly #api: AdminClient;

  constructor(api: AdminClient) {
    this.#api = api;
  }

  async list(): Promise<PolicySummary[]> {
    return (await this.#api.call(policyListSchema, "GET", POLICIES)).policies;
  }

  status(name: string): Promise<PolicyStatus> {
    return this.#api.call(policyStatusSchema, "GET", `${POLICIES}/${name}`);
  }

  plan(file: PolicyFile): Promise<Plan> {
    const path = `${POLICIES}/${file.policy.metadata.name}/plan`;
    return this.#api.call(planSchema, "POST", path, file.policy).catch(blaming(file));
  }

  apply(file: PolicyFile): Promise<Applied> {
    const path = `${POLICIES}/${file.policy.metadata.name}`;
    return this.#api.call(appliedSchema, "PUT", path, file.policy).catch(blaming(file));
  }

  rollBack(name: string, revision: number | undefined): Promise<PolicyStatus> {
    const query = revision === undefined ? "" : `?revision=${revision}`;
    return this.#api.call(policyStatusSchema, "POST", `${POLICIES}/${name}/rollback${query}`);
  }

  delete(name: string): Promise<PolicyStatus> {
    return this.#api.call(policyStatusSchema, "DELETE", `${POLICIES}/${name}`);
  }

  diff(cluster: string, request: FleetDiffRequest): Promise<FleetDiff> {
    return this.#api.call(fleetDiffSchema, "POST", `/clusters/${cluster}/fleet-diff`, request);
  }
}
