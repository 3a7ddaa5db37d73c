import type { Revision } from "../../../api/history-schemas.ts";
import type { Tone } from "../parts.tsx";

export const RESULT_TONES: Record<Revision["result"], Tone> = {
  succeeded: "good",
  incomplete: "warning",
  failed: "error",
  "handed-over": "muted",
};
