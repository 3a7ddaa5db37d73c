import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { compareTraffic } from "../../../core/traffic/compare.ts";
import { trafficTable } from "../../../core/traffic/table.ts";
import { render, resolve } from "../../../core/translate/index.ts";

/** The traffic table of objects that are read from files. */
export const tableOf = (objects) => trafficTable(render(resolve({ objects, offline: true }, DEFAULT_SETTINGS)));

/** What diff says of the step from some objects to others. */
export const changesBetween = (before, after) =>
  compareTraffic(tableOf(before), tableOf(after)).map(({ text }) => text);
