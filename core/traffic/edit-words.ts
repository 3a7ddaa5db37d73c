import { hiding, joined, type Phrase } from "../common/phrases.ts";
import { REDACTED, withoutQuery } from "../common/redaction.ts";
import type { HeaderEdit } from "../translate/model/header-edits.ts";
import type { Template } from "../translate/model/templates.ts";
import { templateText } from "../translate/routing/templates.ts";

const REPLACED = { redirect: "redirects", "cookie-domain": "cookie domains", "cookie-path": "cookie paths" };

/** A number stands for a group of a pattern. */
export const substitutionText = (parts: readonly (string | number)[]): string =>
  parts.map((part) => (typeof part === "number" ? `$${part}` : part)).join("");

export function editText(edit: HeaderEdit): Phrase {
  const { statuses, types, isPresent, isForwarded } = edit;
  return joined(
    [
      changeText(edit),
      statuses && `on ${statuses.join("/")}`,
      types && `for ${types.join(" or ")}`,
      isPresent && "if it is present",
      isForwarded && "from the backend",
    ],
    " ",
  );
}

function changeText(edit: HeaderEdit): Phrase {
  switch (edit.op) {
    case "set":
    case "add":
    case "add-once":
      return joined([`${edit.op === "set" ? "set" : "add"} ${edit.name}=`, valueText(edit.value)], "");
    case "remove":
      return `remove ${edit.name}`;
    case "remove-prefix":
      return `remove ${edit.name}*${edit.except.length > 0 ? ` but ${edit.except.join(" and ")}` : ""}`;
    case "set-date":
      return `set ${edit.name} to ${edit.seconds} s from now`;
    case "set-groups":
      return `set ${edit.name}=${substitutionText(edit.parts)} of ${edit.pattern}`;
    case "substitute": {
      const rules = edit.rules.map(({ from, to }) => joined([valueText(from), "by", valueText(to)], " "));
      const how = [edit.isOnce ? "once" : "everywhere", edit.keepsValidators && "keeping Last-Modified"];
      return joined(["replace in the body", joined(rules, " and "), ...how], " ");
    }
    case "replace": {
      const texts = [edit.from, edit.to].map(templateText);
      const [from, to] = texts.map((text) => withoutQuery(text).replace(/(?<=:\/\/)[^/]*@/, ""));
      return hiding(`replace ${from} by ${to} in ${REPLACED[edit.name]}`, texts.join(" "));
    }
  }
}

/** Any text may be a credential, but a variable's name is none. */
function valueText(value: Template): Phrase {
  const shown = value.map((part) => (typeof part === "string" ? REDACTED : part));
  return hiding(templateText(shown), JSON.stringify(value));
}
