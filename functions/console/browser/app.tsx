import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { TokenInfo } from "../../api/schemas.ts";
import { ClusterPage } from "./cluster.tsx";
import { Progress, Refresh } from "./components/parts.tsx";
import { FleetPage } from "./fleet/fleet.tsx";
import { PoliciesPage } from "./policies/policies.tsx";
import { RolloutPage } from "./policies/rollout.tsx";
import { SignIn } from "./sign-in.tsx";
import { asLastSeen } from "./state/address.ts";
import { call } from "./state/api.ts";
import { FLEET_LINK, POLICIES_LINK, usePlace } from "./state/place.ts";
import { signOut, useSession } from "./state/session.ts";
import { TokenLimit } from "./state/token.ts";
import { useLoad } from "./state/use-load.ts";

function Frame({ bar, children }: { bar?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <>
      <header class="bar">
        <span class="brand">
          <img src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href} alt="" width={26} height={26} />
          Wakegate
        </span>
        {bar}
      </header>
      <main>{children}</main>
    </>
  );
}

function focusSearch(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea");
  const search = [...document.querySelectorAll<HTMLInputElement>("input[type=search]")].at(-1);
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping || !search) return;
  event.preventDefault();
  search.select();
}

function SignedIn(): VNode {
  const token = useLoad((signal) => call<TokenInfo>("token", { signal }));
  const { cluster, tab, policies } = usePlace();
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);

  const { role, selector } = token.value ?? {};
  const bar = (
    <>
      <nav aria-label="Breadcrumbs">
        <a href={asLastSeen(FLEET_LINK)}>Fleet</a>
        {cluster && <span>{cluster}</span>}
        {policies && <span>{policies.name ? <a href={POLICIES_LINK}>Policies</a> : "Policies"}</span>}
        {policies?.name && <span>{policies.name}</span>}
      </nav>
      {role && (
        <span class="muted">
          {role === "admin" ? "Admin" : "Read-only"}
          {selector && ` of ${selector}`}
        </span>
      )}
      <button type="button" onClick={() => signOut()}>
        Sign out
      </button>
    </>
  );
  return (
    <Frame bar={bar}>
      <Progress of={token}>Signing in…</Progress>
      {token.error && <Refresh of={token} />}
      <TokenLimit.Provider value={selector}>
        {role && cluster && <ClusterPage key={cluster} name={cluster} tab={tab} isAdmin={role === "admin"} />}
        {role && policies?.name && <RolloutPage key={policies.name} name={policies.name} state={policies.state} />}
        {role && policies && !policies.name && <PoliciesPage />}
        {role && !cluster && !policies && <FleetPage />}
      </TokenLimit.Provider>
    </Frame>
  );
}

export function App(): VNode {
  const { token, notice } = useSession();
  if (token) return <SignedIn key={token} />;
  return (
    <Frame>
      <SignIn notice={notice} />
    </Frame>
  );
}
