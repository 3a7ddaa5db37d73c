/** The samples of one metric in Prometheus's text format, each as its labels that are not empty, and `value`. */
export function samplesOf(scrape: string, metric: string) {
  return scrape
    .split("\n")
    .filter((line) => line.startsWith(`${metric}{`))
    .map((line) => ({
      ...Object.fromEntries(
        [...line.matchAll(/(\w+)="([^"]*)"/g)].flatMap(([, name, text]) => (text ? [[name, text]] : [])),
      ),
      value: Number(line.split(" ").at(-1)),
    }));
}

/** The Deployment, with other fields in Envoy's bootstrap. */
export function withBootstrap(deployment, edit: (script: string) => string) {
  const copy = structuredClone(deployment);
  const [container] = copy.spec.template.spec.containers;
  container.command = container.command.map(edit);
  return copy;
}

const EVICTION = /"stats_eviction_interval":"\w+"/;

/** An edit that has histograms merged ten times a second, and not every five seconds. */
export const hurried =
  (evictionSeconds = 3600) =>
  (script: string) =>
    script.replace(EVICTION, `"stats_flush_interval":"0.1s","stats_eviction_interval":"${evictionSeconds}s"`);
