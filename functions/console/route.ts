import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { FILES, PAGE } from "./assets.generated.ts";

const [NONE, SELF] = [["'none'"], ["'self'"]];

const headers = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // With no policy allowed, no string can ever be parsed as markup or script.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  xFrameOptions: "DENY",
  // It would bind the whole domain, which is its owner's to decide.
  strictTransportSecurity: false,
});

/** The console's own files, which need no token. All that it shows comes from the admin API, which does. */
export const consoleFiles = new Hono()
  .use(headers)
  .get("/console", (c) => c.html(PAGE, 200, { "cache-control": "no-cache" }))
  // The page's addresses are relative, so that it also works under a proxy's path.
  .get("/console/", (c) => c.redirect("../console"))
  .get("/console/:name", (c) => {
    const file = FILES.find(({ name }) => name === c.req.param("name"));
    if (!file) return c.notFound();
    return c.body(file.text, 200, { "content-type": file.type, "cache-control": "max-age=31536000, immutable" });
  });
