import pLimit from "p-limit";
import type { Order } from "../../common/fleet-policies.ts";
import { type KeptPolicies, obeying } from "../../common/kept-policies.ts";
import { type KubeObject, objectKey, refOf } from "../../common/kube-object.ts";
import { isRunning } from "../../delivery/pods.ts";
import { PODS } from "../../kube/builtin.ts";
import { isEqual } from "../../reconcile/plan/compare.ts";
import { ClusterView } from "../../snapshot/cluster-view.ts";
import { ReceivedOffers, readSnapshot } from "../../snapshot/read.ts";
import {
  keptPoliciesOf,
  lostPolicies,
  podChoiceOf,
  type Rendering,
  render,
  report,
  resolve,
} from "../../translate/index.ts";
import type { Snapshot } from "../../translate/model/snapshot.ts";
import type { Translation } from "../../translate/model/translation.ts";
import { type Manager, needsManagers, readManagers, withApplied } from "./applied.ts";
import { PodAnswers } from "./pod-answers.ts";
import type { Subject } from "./subject.ts";

const CONCURRENT_READS = 16;

/** What the next pass would make of a subject. */
export interface Inspected extends Rendering {
  translation: Translation;
  /** Reads who has set which fields of these live objects. The result is by key. */
  managersOf(objects: readonly KubeObject[]): Promise<Map<string, Manager[]>>;
}

/** Translates the subject as it is, or as it would be with these objects applied and this order obeyed. One call at a time. */
export type SubjectReader = (files?: readonly KubeObject[], order?: Order) => Promise<Inspected>;

function afterOrders(snapshot: Snapshot, orders: readonly Order[], settings: Subject["settings"]): KeptPolicies {
  const kept = keptPoliciesOf(snapshot, settings);
  return new Map([...kept, ...obeying(kept, orders, (name) => lostPolicies(snapshot, settings).includes(name))]);
}

/** The Services that would lead to other pods than they do now. */
function proposedServices(files: readonly KubeObject[], view: ClusterView): string[] {
  const choice = (service: KubeObject): unknown => {
    const { selector, ports } = podChoiceOf(service);
    return [selector, ports.map(({ name, port, targetPort = port }) => [name, port, targetPort])];
  };
  return files.flatMap((file) => {
    const live = file.kind === "Service" && view.get(refOf(file));
    return live === false || (live && isEqual(choice(file), choice(live))) ? [] : objectKey(file);
  });
}

interface Reading {
  /** Without it, pods' answers are those that the last pass recorded. */
  askPods?: boolean;
  /** Reads the EndpointSlices of every backend, to find those with no ready pod. */
  checkEndpoints?: boolean;
}

/** Lists the cluster once. It writes nothing. */
export async function openSubject(
  subject: Subject,
  { askPods = false, checkEndpoints = false }: Reading = {},
): Promise<SubjectReader> {
  const { connection, settings, links, lastApplied } = subject;
  const now = new Date(subject.now());
  if (!connection) {
    return async (objects = []): Promise<Inspected> => {
      const rendering = render(resolve({ objects, offline: true }, settings));
      return { ...rendering, translation: report(rendering, { now }), managersOf: async () => new Map() };
    };
  }
  const view = new ClusterView(connection, settings);
  view.checkEndpoints(checkEndpoints);
  // As a pass does, it goes by what the cluster keeps if the fleet does not answer.
  const [orders = []] = await Promise.all([subject.fleet?.orders().catch(() => []), view.load()]);
  const pending = afterOrders(view.snapshot(), orders, settings);
  const offers = new ReceivedOffers(links?.read.bind(links));
  const pods = new PodAnswers(view.all(PODS.kind).filter(isRunning), lastApplied?.pods);
  const managersOf: Inspected["managersOf"] = async (objects) => {
    const read = async (live: KubeObject): Promise<[string, Manager[]]> => [
      objectKey(live),
      await readManagers(connection, view.resourceOf(live.kind), live),
    ];
    return new Map(await pLimit(CONCURRENT_READS).map(objects, read));
  };

  return async (files = [], order?: Order): Promise<Inspected> => {
    const fleet = order ? afterOrders({ ...view.snapshot(), fleet: pending }, [order], settings) : pending;
    const managers = await managersOf(
      files.flatMap((file) => {
        const live = view.get(refOf(file));
        return live && needsManagers(file, live) ? live : [];
      }),
    );
    const complete = (live: Snapshot): Snapshot => ({
      ...live,
      objects: withApplied(live.objects, files, managers),
      proposedServices: proposedServices(files, view),
      pods: pods.all(),
      fleet,
    });
    const read = async (): Promise<Rendering> => render(await readSnapshot(view, offers, complete));
    const first = await read();
    const hasNews = askPods && (await pods.ask(connection, first.proxies));
    const rendering = hasNews && first.isMoving ? await read() : first;
    const snapshot = hasNews ? { ...rendering.index.snapshot, pods: pods.all() } : undefined;
    return { ...rendering, translation: report(rendering, { now, snapshot }), managersOf };
  };
}
