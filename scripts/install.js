// Runs `npm ci` unless node_modules already matches the lockfile. It needs only Node 20, and no package.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** @typedef {Record<string, { version?: string, optional?: boolean }>} Packages */

const root = new URL("../", import.meta.url);
const bundledNode = new URL("node_modules/.bin/node", root);

/**
 * @param {string} lockfile
 * @returns {Packages}
 */
function packagesIn(lockfile) {
  return JSON.parse(readFileSync(new URL(lockfile, root), "utf8")).packages;
}

/**
 * Compares versions rather than file times, which git and restored caches change.
 * @returns {boolean}
 */
function isInstalled() {
  const record = "node_modules/.package-lock.json";
  if (!existsSync(new URL(record, root)) || !existsSync(bundledNode)) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn("package-lock.json")).every(([path, { version, optional }]) =>
    installed[path] ? installed[path].version === version : path === "" || optional,
  );
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

if (!isInstalled()) {
  console.error("Installing packages, and Node 24 among them, with `npm ci`");
  // npm would warn that packages need a newer Node than this one, which is about to be installed.
  const args = ["ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"];
  const { status, error } = spawnSync("npm", args, { cwd: fileURLToPath(root), stdio: "inherit" });
  if (status !== 0) fail(`\`npm ci\` failed${error ? `: ${error.message}` : "."}`);
  if (!existsSync(bundledNode)) {
    fail("Node 24 is missing, because npm skipped its install script. Run `npm ci --ignore-scripts=false`.");
  }
}
