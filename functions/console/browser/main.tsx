import { render } from "preact";
import { App } from "./app.tsx";
import { followBrowser } from "./state/address.ts";
import { takeTokenFromAddress } from "./state/session.ts";

function arrive(): void {
  takeTokenFromAddress();
  followBrowser();
}

arrive();
for (const event of ["hashchange", "popstate"]) addEventListener(event, arrive);
render(<App />, document.body);
