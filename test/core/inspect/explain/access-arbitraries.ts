import * as fc from "fast-check";
import { tokenIssuer } from "../../../support/tokens.ts";

export const rarely = (...values: object[]) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, { arbitrary: fc.constantFrom(...values), weight: 1 });

const provider = tokenIssuer("corp").provider({ claimsToHeaders: [{ claim: "sub", header: "x-b" }] });
const hasHeader = (name: string) => ({ headers: [{ name, values: ["1"] }] });

/** Explain verifies no token, so requests bring none. */
export const accessFields = {
  jwt: rarely({ providers: [provider] }, { providers: [provider], optional: true }, { providers: [] }),
  authorization: rarely(
    { rules: [{ action: "Deny", ...hasHeader("x-a") }], defaultAction: "Allow" },
    {
      rules: [
        { action: "Deny", addresses: ["127.0.1.2"] },
        { action: "Allow", ...hasHeader("x-b") },
        { action: "Allow", scopes: ["write"] },
        { action: "Allow", methods: ["GET"] },
      ],
    },
    { defaultAction: "Allow" },
  ),
  csrf: rarely({}, { additionalOrigins: ["https://*.a.test"] }, { enabled: false }),
};
