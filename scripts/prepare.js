// npm runs `prepare` whenever it installs or links a checkout, as `npm ci` and `npx wakegate` do, and those need no
// build. It is also the only script that runs for a git URL. Like install.js, this needs only Node 20.
import { execFileSync } from "node:child_process";
import { isAbsolute } from "node:path";

// The folder that npm is about to pack. For a link this is a `file:` URL, and for `npm ci` it is unset.
const isPacking = isAbsolute(process.env.npm_package_resolved ?? "");

if (isPacking) {
  // With -g, npm links its temporary clone into place, and then deletes the clone under the installation.
  if (process.env.npm_config_global === "true") {
    console.error("npm cannot install this globally from git. Run `npm pack` in a clone, and install the tarball.");
    process.exit(1);
  }
  // The `npm ci` that a new clone needs first must neither build too, nor take on the flags of `npm pack`.
  for (const name of ["npm_package_resolved", "npm_config_dry_run", "npm_config_json"]) {
    delete process.env[name];
  }
  await import("./install.js");
  execFileSync("node_modules/.bin/node", ["scripts/build-package.ts"], { stdio: "inherit" });
}
