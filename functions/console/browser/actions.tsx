import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../core/common/error-message.ts";
import type { ClusterInfo } from "../../api/schemas.ts";
import { call, clusterPath } from "./state/api.ts";

interface Message {
  text: string;
  failed?: boolean;
}

const SHOWN_MS = { news: 5_000, failure: 20_000 };

/** A pause needs no message here, since the page says how it stands for as long as it lasts. */
export function Actions({ cluster: { name, paused }, onChange }: { cluster: ClusterInfo; onChange(): void }): VNode {
  const [message, setMessage] = useState<Message>();
  useEffect(() => {
    if (!message) return undefined;
    const timer = setTimeout(() => setMessage(undefined), SHOWN_MS[message.failed ? "failure" : "news"]);
    return () => clearTimeout(timer);
  }, [message]);

  function act(path: string, method: string, body: object | undefined, text: string): void {
    setMessage(undefined);
    call(clusterPath(name) + path, { method, body })
      .then(
        () => setMessage({ text }),
        (error) => setMessage({ text: messageOf(error), failed: true }),
      )
      .then(onChange);
  }
  return (
    <div class="actions">
      <span role="status" class={message?.failed ? "error toned" : "muted"}>
        {message?.text}
      </span>
      <button type="button" onClick={() => act("", "PATCH", { paused: !paused }, paused ? "Resumed." : "")}>
        {paused ? "Resume" : "Pause"}
      </button>
      <button
        type="button"
        class="primary"
        aria-disabled={paused}
        onClick={() => paused || act("/resync", "POST", undefined, "A pass is queued.")}
      >
        Resync
      </button>
    </div>
  );
}
