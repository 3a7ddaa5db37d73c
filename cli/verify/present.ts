import { counted } from "../../core/common/phrases.ts";
import { oneLine, paint } from "../terminal/output.ts";
import type { Finding } from "./compare.ts";
import type { RequestFinding, Verification } from "./verify.ts";

const MOST_REQUESTS = 5;
const SECTIONS: [Finding["kind"], string, "red" | "yellow" | "dim"][] = [
  ["guard", "Guards that the new address lacks", "red"],
  ["difference", "Differences", "yellow"],
  ["error", "Not compared", "red"],
  ["note", "Notes", "dim"],
];

const requestText = ({ method, url, origin }: RequestFinding): string =>
  `${method} ${url}${origin ? ` from ${origin}` : ""}`;
const headline = ({ aspect, old, new: now, remark }: Finding): string =>
  `${aspect}: ${old} -> ${now}${remark ? ` (${remark})` : ""}`;
/** A difference that many requests share is told once. */
export function presentVerification({ ingresses, requests, agreed, findings, errors }: Verification): string {
  const sections = SECTIONS.flatMap(([kind, title, colour]) => {
    const groups = Map.groupBy(
      findings.filter((finding) => finding.kind === kind),
      headline,
    );
    const lines = [...groups].flatMap(([text, same]) => [
      `  ${paint(colour, oneLine(text))}`,
      ...same
        .slice(0, MOST_REQUESTS)
        .map((each) => `    ${oneLine(`${requestText(each)}  ${each.ingresses.join(", ")}`)}`),
      ...(same.length > MOST_REQUESTS ? [`    and ${same.length - MOST_REQUESTS} more, which -o json lists`] : []),
    ]);
    if (kind === "error") lines.unshift(...errors.map((text) => `  ${paint(colour, oneLine(text))}`));
    return lines.length > 0 ? [[paint("bold", title), ...lines].join("\n")] : [];
  });
  const having = (...kinds: Finding["kind"][]): number =>
    new Set(findings.filter(({ kind }) => kinds.includes(kind)).map(requestText)).size;
  const [differing, failed, unguarded] = [having("guard", "difference"), having("error"), having("guard")];
  const noted = requests - agreed - differing - failed;
  const tally = [
    `${agreed} alike`,
    `${differing} different${unguarded > 0 ? ` (${unguarded} without their guard)` : ""}`,
    ...(failed > 0 ? [`${failed} not compared`] : []),
    ...(noted > 0 ? [`${noted} with a note`] : []),
  ];
  const summary = `${counted(requests, "request")} for ${counted(ingresses, "Ingress")}: ${tally.join(", ")}.`;
  return [...sections, requests > 0 ? summary : "Nothing was compared."].join("\n\n");
}
