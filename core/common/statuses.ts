/** Whether it is one of the error statuses that the proxy has names for. */
export function isKnownErrorStatus(status: number): boolean {
  return /^(?:40\d|41[0-7]|42[1-4689]|431|50[0-8]|51[01])$/.test(String(status));
}
