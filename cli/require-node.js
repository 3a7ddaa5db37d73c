// Plain JavaScript, so that a Node too old for the rest can still say what is wrong.
// package.json has no `engines`, since npm would then warn at each `npx wakegate` in a checkout, which has its own Node.
const MINIMUM_NODE = 24;

if (Number.parseInt(process.versions.node, 10) < MINIMUM_NODE) {
  throw new Error(`wakegate needs Node ${MINIMUM_NODE} or later, and this is ${process.version}.`);
}
