import { messageOf } from "../../../core/common/error-message.ts";
import { finishAll, ignoreGone, nameOf, type Pod, pathOf } from "./objects.ts";
import { type PodContext, RunningPod } from "./pod.ts";

export type Kubelet = { sync(pods: Pod[]): Promise<void>; stop(): Promise<void> };

/** Stands in for the kubelet: runs the pods that it is given, and confirms a deletion once the process has ended. */
export function createKubelet(context: PodContext): Kubelet {
  const running = new Map<string, RunningPod>();
  const terminating = new Set<string>();

  async function terminate(pod: Pod): Promise<void> {
    const { uid, deletionGracePeriodSeconds = 0 } = pod.metadata;
    terminating.add(uid);
    try {
      await running.get(uid)?.stop(deletionGracePeriodSeconds * 1000);
      await context.cluster.request("DELETE", pathOf("pods", pod), { gracePeriodSeconds: 0 }).catch(ignoreGone);
    } catch (error) {
      terminating.delete(uid);
      context.report(`Pod ${nameOf(pod)}: ${messageOf(error)}`);
    }
  }

  async function sync(pods: Pod[]): Promise<void> {
    for (const pod of pods) {
      const { uid, deletionTimestamp } = pod.metadata;
      if (deletionTimestamp && !terminating.has(uid)) void terminate(pod);
      else if (running.has(uid)) running.get(uid)?.update(pod);
      else if (!deletionTimestamp) running.set(uid, new RunningPod(context, pod));
    }
    const present = new Set(pods.map(({ metadata }) => metadata.uid));
    await killAll([...running.keys()].filter((uid) => !present.has(uid)));
  }

  function killAll(uids: string[]): Promise<void> {
    return finishAll(
      uids.map(async (uid) => {
        await running.get(uid)?.stop(0);
        running.delete(uid);
        terminating.delete(uid);
      }),
    );
  }

  return { sync, stop: () => killAll([...running.keys()]) };
}
