/** Without its causes, for an error whose message already tells of them. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
