import * as z from "zod";
import { hiddenValue, joined, type Phrase } from "../../common/phrases.ts";
import { inField, isProblem, isValid, type Problem, summarize } from "../../common/problem.ts";
import { looksSecret } from "../../common/redaction.ts";
import { rangesText } from "../guards/addresses.ts";
import { claimName, tokenText } from "../values/claims.ts";
import { checkHeaderName } from "../values/headers.ts";
import { parseCidrs } from "../values/ranges.ts";
import { type AccessRule, type AccessRules, judgeRules, rulesFilter } from "./access-rules.ts";
import { feature, narrowestWins } from "./feature.ts";

const action = z.enum(["Allow", "Deny"]);
/** An empty list could mean nobody as well as anybody. */
const listOf = <T extends z.ZodType>(item: T, most: number): z.ZodArray<T> => z.array(item).min(1).max(most);

const claim = z.strictObject({
  name: claimName,
  values: listOf(tokenText, 64).describe("The claim, or a member of it if it is a list, is one of these."),
});

const header = z.strictObject({
  name: z.string().min(1).max(256).describe("The header's name."),
  values: listOf(tokenText, 64).describe("Its whole value is one of these. To deny, any one of its values will do."),
});

const scope = z.string().regex(/^[!-~]{1,256}$/, "Must be at most 256 ASCII characters without a space");
const method = z.string().regex(/^[A-Z][A-Z_-]{0,31}$/, "Must be an HTTP method in capitals");

const rule = z.strictObject({
  name: tokenText.optional().describe("Shown by `explain` and `diff`."),
  action: action.describe("What happens to a request that meets all of the rule's conditions."),
  claims: listOf(claim, 16).optional().describe("The verified token has all of these claims."),
  scopes: listOf(scope, 16).optional().describe("The verified token has all of these, in `scope` or `scp`."),
  headers: listOf(header, 16).optional().describe("The request has all of these headers."),
  methods: listOf(method, 16).optional().describe("Its method is one of these."),
  addresses: listOf(z.string().max(64), 1024).optional().describe("Its client is in one of these addresses or ranges."),
});

const restricts = ({ rules, allowsRest }: AccessRules): boolean => !allowsRest || rules.some(({ allows }) => !allows);

export const authorization = feature({
  field: "authorization",
  schema: z
    .strictObject({
      rules: z.array(rule).max(64).describe("The first that matches a request decides."),
      defaultAction: action.describe("Deny by default. Allow without rules lifts a wider policy's."),
    })
    .partial()
    .describe("Which requests may pass, by claim, scope, header, method and address. The others get 403."),
  whenInvalid: "close",
  identifies: true,
  merge: narrowestWins,
  resolve({ rules: specs = [], defaultAction }): AccessRules | Problem {
    const rules = specs.map((spec, index) => resolveRule(spec, `spec.authorization.rules[${index}]`));
    return (
      summarize(rules.filter(isProblem)) ?? { rules: rules.filter(isValid), allowsRest: defaultAction === "Allow" }
    );
  },
  envoy: { filters: { permission: (value) => (restricts(value) ? [rulesFilter(value)] : []) } },
  describe: (value) => ({
    authorization:
      restricts(value) && joined([...value.rules.map(ruleText), `${verb(value.allowsRest)} the rest`], "; "),
  }),
  judge: (value, request) => (restricts(value) ? judgeRules(value, request) : undefined),
});

function resolveRule(spec: z.output<typeof rule>, path: string): AccessRule | Problem {
  const { name, claims = [], scopes = [], headers = [], methods = [] } = spec;
  const addresses = inField(`${path}.addresses`, parseCidrs(spec.addresses ?? []));
  if (isProblem(addresses)) return addresses;
  return (
    inField(`${path}.headers`, headers.map((each) => checkHeaderName(each.name)).find(isProblem)) ?? {
      name,
      allows: spec.action === "Allow",
      claims,
      scopes,
      headers: headers.map((each) => ({ ...each, name: each.name.toLowerCase() })),
      methods,
      addresses,
    }
  );
}

const verb = (allows: boolean): string => (allows ? "allow" : "deny");

function ruleText({ name, allows, claims, scopes, headers, methods, addresses }: AccessRule): Phrase {
  const conditions = [
    methods.join(","),
    addresses.length > 0 && `from ${rangesText(addresses)}`,
    ...claims.map((each) => `claim ${each.name}=${each.values.join(",")}`),
    ...scopes.map((each) => `scope ${each}`),
    ...headers.map((each) => {
      const [start, values] = [`header ${each.name}=`, each.values.join(",")];
      return looksSecret(each.name) ? hiddenValue(start, values) : start + values;
    }),
  ];
  return joined([verb(allows), name && `(${name})`, joined(conditions, " and ") || "all"], " ");
}
