import { join } from "node:path";

export const FIXTURES = join(import.meta.dirname, "fixtures");

/** What the fixtures are sealed with. It opens only the credentials of clusters that lived for a few seconds. */
export const FIXTURE_KEY = Buffer.alloc(32, "fixture").toString("base64");
