const DOTS_WITH_PARAMETERS = /(\/\.\.?);[^/]*/g;

/** What Envoy's `normalize_path` and then `merge_slashes` make of a path. */
export function normalizePath(path: string): string {
  const segments = path.replace(DOTS_WITH_PARAMETERS, "$1").slice(1).split(/[/\\]/).map(normalizeEscapes);
  const kept: string[] = [];
  for (const [index, segment] of segments.entries()) {
    if (segment === "..") kept.pop();
    if (segment !== "." && segment !== "..") kept.push(segment);
    else if (index === segments.length - 1) kept.push("");
  }
  const resolved = `/${kept.join("/")}`;
  // Envoy keeps both the first and the last slash, even with nothing between them.
  return /^\/{2,}$/.test(resolved) ? "//" : resolved.replace(/\/{2,}/g, "/");
}

function normalizeEscapes(segment: string): string {
  return segment.replace(/%([\da-f]{2})|["<>^`{|}]/gi, (found, hex: string | undefined) => {
    if (hex === undefined) return encodeURIComponent(found);
    const character = String.fromCharCode(Number.parseInt(hex, 16));
    return /[\w\-.~]/.test(character) ? character : found;
  });
}
