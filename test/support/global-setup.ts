import { findEverything } from "../../infra/programs/index.ts";

/** Fills the cache once, so that test files do not each download the same programs. */
export async function setup() {
  if (Number.parseInt(process.versions.node, 10) < 24) {
    throw new Error(`The tests need Node 24, and this is ${process.version}. Run them with \`npm test\`.`);
  }
  await findEverything();
}
