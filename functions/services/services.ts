import type { TranslateSettings } from "../../core/common/settings.ts";
import type { Connection } from "../../core/kube/http.ts";
import type { Logger, Timing } from "../../core/reconcile/context.ts";
import type { PassResult } from "../../core/reconcile/pass/reconcile.ts";
import type { KeptViews } from "../../core/snapshot/kept-views.ts";
import type { Access } from "../../core/store/clusters.ts";
import type { Keyring } from "../../core/store/sealing.ts";
import type { Table } from "../../core/store/table.ts";
import type { ApiTokens } from "./environment.ts";
import type { Queue } from "./queue.ts";

export interface PassMeasurement {
  cluster: string;
  result: PassResult["kind"];
  durationMs: number;
  writes: number;
  /** The pass failed, or one of its writes did. */
  failed: boolean;
}

/** How many registered clusters there are, and how many of them need attention. */
export interface FleetMeasurement {
  clusters: number;
  /** Without a recent successful pass. */
  overdue: number;
  /** With a proxy that refused its configuration. */
  rejecting: number;
  /** Fleet policies whose last rollout halted. Absent without any policy. */
  halted?: number;
}

export interface Metrics {
  pass(measurement: PassMeasurement): void;
  fleet(measurement: FleetMeasurement): void;
}

/** What every function gets from its runtime's entry file. */
export interface Services {
  table: Table;
  queue: Queue;
  logger: Logger;
  metrics?: Metrics | undefined;
  now(): number;
}

/** Connects with stored access. It gives nothing for a cluster whose credentials only another process has. */
export type Connector = (cluster: { id: string; access?: Access | undefined }) => Connection | undefined;

export interface WorkerServices extends Services {
  settings: TranslateSettings;
  timing: Timing;
  connect: Connector;
  keyring: Keyring;
  /** Absent where a function has too little memory to keep what its passes have read. */
  views?: KeptViews | undefined;
}

export interface ApiServices extends Services {
  keyring: Keyring;
  tokens: ApiTokens;
  controllerName: string;
  proxyImage?: string | undefined;
  proxyReplicas?: number | undefined;
  /** Where API servers reach the doorbell, if not at the admin API's own address, and the PEM they must trust. */
  doorbell?: { url: string; ca?: string | undefined } | undefined;
}
