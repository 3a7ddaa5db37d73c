import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { diffFiles } from "../../../core/inspect/diff/diff.ts";
import { service } from "../../support/fixtures.ts";
import { app, controller, planned } from "./fixtures.ts";

const subject = { settings: DEFAULT_SETTINGS, now: () => 0 };

async function migrated(settings: object) {
  const objects = [...controller(settings), service("web"), app("shop")];
  return [...objects, ...(await planned(objects)).manifests];
}
