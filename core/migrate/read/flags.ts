/** These take a value only after `=`. */
const SWITCHES = new Set(
  `watch-ingress-without-class ingress-class-by-name profiling update-status update-status-on-shutdown version
  report-node-internal-ip-address enable-ssl-passthrough disable-leader-election disable-svc-external-name
  enable-annotation-validation enable-ssl-chain-completion enable-metrics metrics-per-host metrics-per-undefined-host
  report-status-classes disable-catch-all disable-full-test deep-inspect disable-sync-events
  enable-topology-aware-routing logtostderr alsologtostderr`.split(/\s+/),
);

/** By name, without dashes. As in the controller, the last of a repeated flag counts. */
export function parseFlags(words: readonly string[]): Map<string, string> {
  const flags = new Map<string, string>();
  for (const [at, word] of words.entries()) {
    const [, name, given] = /^--?([a-z][\w-]*)(?:=(.*))?$/is.exec(word) ?? [];
    if (!name) continue;
    const next = words[at + 1];
    flags.set(name, given ?? (SWITCHES.has(name) || next === undefined || next.startsWith("-") ? "true" : next));
  }
  return flags;
}

/** Kubernetes replaces `$(NAME)`, and a shell `$NAME` and `${NAME}` too. What is not known stays as it is. */
export function expand(word: string, variables: ReadonlyMap<string, string>): string {
  return word.replace(
    /\$(?:\((\w+)\)|\{(\w+)\}|(\w+))/g,
    (whole, ...names: (string | undefined)[]) => variables.get(names[0] ?? names[1] ?? names[2] ?? "") ?? whole,
  );
}

/** As Go reads one. Nothing for any other text, where ingress-nginx keeps its default. */
export function parseBoolean(text: string | undefined): boolean | undefined {
  if (/^(?:1|t|T|true|True|TRUE)$/.test(text ?? "")) return true;
  return text !== undefined && /^(?:|0|f|F|false|False|FALSE)$/.test(text) ? false : undefined;
}
