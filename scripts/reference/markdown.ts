export function code(text: string): string {
  return `\`${text}\``;
}

/** Plain text as Markdown. Flags and variables become code, and what is already code stays as it is. */
export function prose(text: string): string {
  return text.replace(/\s+/g, " ").replace(/`[^`]*`|(?<![\w-])--[a-z][a-z-]*|\bWAKEGATE_\w+|[*<[\\]/g, (found) => {
    if (found.startsWith("`")) return found;
    return found.length === 1 ? `\\${found}` : code(found);
  });
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Leaves out empty columns, and is itself empty without rows. */
export function table(headings: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const isUsed = (_: string, column: number): boolean => rows.some((row) => row[column]);
  const line = (cells: string[]): string =>
    `| ${cells
      .filter(isUsed)
      .map((cell) => cell.replaceAll("|", "\\|"))
      .join(" | ")} |`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

export function blocks(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** A link to a heading on the same page. */
export function linkTo(heading: string, text = heading): string {
  return `[${text}](#${heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-")})`;
}
