import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../../core/common/error-message.ts";

export interface Loaded<T> {
  /** The last value stays while the next one loads, and after a failure. */
  value?: T | undefined;
  error?: string | undefined;
  /** When the last whole value came. */
  loadedAt?: number;
  isLoading: boolean;
  reload(): void;
}

type Loader<T> = (signal: AbortSignal, showPart: (value: T) => void) => Promise<T>;

/** Loads at first, on `reload`, and whenever `version` changes. A reply that was overtaken is dropped. */
export function useLoad<T>(load: Loader<T>, version?: unknown): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({ isLoading: true });
  const [round, setRound] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const show = (change: Partial<typeof state>): void => {
      if (!signal.aborted) setState((before) => ({ ...before, ...change }));
    };
    const isFirst = state.value === undefined;
    show({ isLoading: true });
    load(signal, (value) => isFirst && show({ value })).then(
      (value) => show({ value, loadedAt: Date.now(), error: undefined, isLoading: false }),
      (error) => show({ error: messageOf(error), isLoading: false }),
    );
    return () => controller.abort();
  }, [version, round]);
  return { ...state, reload: (): void => setRound((before) => before + 1) };
}

/** Loads again a while after each reply, unless the tab is hidden, and at once when it is shown. */
export function usePolling(loaded: Loaded<unknown>, everyMs = 5000): void {
  useEffect(() => {
    if (loaded.isLoading) return undefined;
    const poll = (): unknown => document.hidden || loaded.reload();
    const timer = setInterval(poll, everyMs);
    document.addEventListener("visibilitychange", poll);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", poll);
    };
  }, [loaded.isLoading, everyMs]);
}
