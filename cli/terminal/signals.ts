const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** Aborts at the first request to stop. A second one ends the process at once, as it does by default. */
export function stopSignal(): AbortSignal {
  const stopping = new AbortController();
  for (const name of STOP_SIGNALS) process.once(name, () => stopping.abort(new Error(`stopped by ${name}`)));
  return stopping.signal;
}

/** Aborts at a request to stop, or when the npm that started this process ends. Further requests change nothing. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  // The handlers stay, because one Ctrl-C can arrive twice: from the terminal and from npm.
  for (const name of STOP_SIGNALS) process.on(name, () => controller.abort());
  // npm does not pass on every signal that ends it.
  const parent = process.ppid;
  if (process.env.npm_command) setInterval(() => process.ppid !== parent && controller.abort(), 250).unref();
  return controller.signal;
}
