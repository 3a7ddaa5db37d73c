#!/usr/bin/env node
// Plain JavaScript, so that a Node too old for TypeScript can still say what is wrong.
const MINIMUM_NODE = 24;

if (Number.parseInt(process.versions.node, 10) < MINIMUM_NODE) {
  console.error(
    `wakegate needs Node ${MINIMUM_NODE} or later, and this is ${process.version}. ` +
      "In a checkout, run `npm ci` and then `npx wakegate`, which brings its own Node.",
  );
  process.exit(1);
}

await import("./main.ts");
