// Plain JavaScript, so that a Node too old for the rest can still say what is wrong.
const MINIMUM_NODE = 24;

if (Number.parseInt(process.versions.node, 10) < MINIMUM_NODE) {
  throw new Error(`wakegate needs Node ${MINIMUM_NODE} or later, and this is ${process.version}.`);
}
