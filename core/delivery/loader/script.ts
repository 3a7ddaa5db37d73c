import { API_BY_ADDRESS, API_BY_NAME, API_PORT } from "../api-way.ts";
import {
  BOOTSTRAP,
  CONNECTIONS_PATH,
  METRICS_ROUTE,
  ON_STATUS_PORT,
  STATUS_TABLE,
  STATUS_TABLE_FORMAT,
  VERSIONS_PATH,
  WARMING_PATH,
} from "../bootstrap.ts";
import {
  archiveOf,
  CLUSTERS_FILE,
  EMPTY_FILE,
  FIRST_PART,
  FOLLOWS_FILE,
  FORMAT_VERSION,
  HEAD_FILE,
  LISTENERS_FILE,
  PARTS_PER_SLOT,
} from "../bundle.ts";
import { FIXED_SECRET_FILES, subscriptionFile, XDS_DIRECTORY } from "../envoy-config.ts";
import { PODS_FROM_FILES } from "../pod-files.ts";
import { SLOT_KEY } from "../secrets.ts";
import { PRIVATE_STATUS_PORT, STATUS_PORT } from "../status-port.ts";
import { TEMPLATE } from "./template.generated.ts";

/** What each `__NAME__` in the shell files stands for. A value goes in as it is, so the shell file quotes it. */
export const PLACEHOLDERS: Record<string, string | number> = {
  API_BY_ADDRESS: JSON.stringify(API_BY_ADDRESS),
  API_BY_NAME: JSON.stringify(API_BY_NAME),
  API_PORT,
  BOOTSTRAP: JSON.stringify(BOOTSTRAP),
  CLUSTERS_FILE,
  CONNECTIONS_PATH,
  // What the loader goes back to if Envoy refuses the first revision.
  EMPTY_ARCHIVE: archiveOf({ [CLUSTERS_FILE]: EMPTY_FILE, [LISTENERS_FILE]: EMPTY_FILE }),
  EMPTY_FILE,
  FIRST_PART,
  FIXED_SECRET_FILES,
  FOLLOWS_FILE,
  FORMAT_VERSION,
  HEAD_FILE,
  LISTENERS_FILE,
  METRICS_ROUTE,
  ON_STATUS_PORT: JSON.stringify(ON_STATUS_PORT).slice(1, -1),
  PARTS_PER_SLOT,
  PODS_FROM_FILES,
  PRIVATE_STATUS_PORT,
  SLOT_KEY,
  STATUS_PORT,
  STATUS_TABLE_FILE: subscriptionFile("routes", STATUS_TABLE),
  STATUS_TABLE_FORMAT,
  VERSIONS_PATH,
  WARMING_PATH,
  XDS_DIRECTORY,
};

/** The proxy container's command, whose source starts at `main.sh`. */
export const LOADER_SCRIPT = TEMPLATE.replace(/__([A-Z_]+?)__/g, (placeholder, name: string) =>
  String(PLACEHOLDERS[name] ?? placeholder),
);
