import { hostname } from "../../../values/schemas.ts";
import { type Annotations, flag, list } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

/** Every rule of a host is repeated for each alias. */
const MAX_ALIASES = 100;

export interface OtherNames {
  aliases: string[];
  redirectsWww: boolean;
}

export function readOtherNames(annotations: Annotations): OtherNames {
  // To nginx, `.example.com` is the domain and all below it.
  const names = list(annotations.text("server-alias")?.toLowerCase() ?? "").flatMap((name) =>
    name.startsWith(".") ? [name.slice(1), `*${name}`] : name,
  );
  const aliases = [...new Set(names)].filter((name) => hostname.safeParse(name).success);
  const bad = names.find((name) => !hostname.safeParse(name).success);
  if (bad !== undefined) {
    annotations.warn("server-alias", `is ignored for ${JSON.stringify(bad.slice(0, 100))}, which is no host name.`);
  }
  if (aliases.length > MAX_ALIASES) annotations.warn("server-alias", `is ignored after ${MAX_ALIASES} names.`);
  return {
    aliases: aliases.slice(0, MAX_ALIASES),
    redirectsWww: annotations.optional("from-to-www-redirect", flag) ?? false,
  };
}

export const OTHER_NAME_ROWS: AnnotationRow[] = [
  {
    names: ["server-alias"],
    support: "honoured",
    effect:
      "Further names for the host, with its rules and guards, and its certificate if that covers them. A name that a rule has is left to that rule.",
    differs: `They get only its namespace's rules. \`*.example.com\` covers one label. Regular expressions, and names after the first ${MAX_ALIASES}, are ignored with a warning.`,
  },
  {
    names: ["from-to-www-redirect"],
    support: "honoured",
    effect:
      "308 to the host from the same name with or without `www.`, unless a rule has that name. Over HTTPS, a certificate must cover it.",
    differs: "The new URL keeps a slash at its end, and leaves out the ports 80 and 443.",
  },
];
