// A page may show only the fields that matter. These are the objects that such a part can belong to, and where in them.

const gatewayApi = (kind, spec) => ({ apiVersion: "gateway.networking.k8s.io/v1", kind, spec });
const ours = (kind, spec) => ({ apiVersion: "wakegate.dev/v1alpha1", kind, spec });
const labels = { app: "shop" };

const POLICY = ours("RoutePolicy", { targetRefs: [{ kind: "HTTPRoute", name: "shop" }] });
const PROVIDER = { name: "corp", issuer: "https://login.example.com", keys: { url: "https://login.example.com/keys" } };
const DEPLOYMENT = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  spec: {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: "web", image: "shop" }] } },
  },
};
const INGRESS = {
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  spec: { defaultBackend: { service: { name: "shop", port: { number: 80 } } } },
};
const LISTENERS = [{ name: "http", protocol: "HTTP", port: 80 }];

const PLACES = [
  [POLICY, "", "spec"],
  [ours("ProxyProfile", {}), "", "spec"],
  [gatewayApi("HTTPRoute", { rules: [{}] }), "", "spec", "spec.rules.0"],
  [gatewayApi("Gateway", { gatewayClassName: "wakegate", listeners: LISTENERS }), "", "spec"],
  [ours("StaticRoute", {}), ""],
  [INGRESS, "", "spec"],
  [{ apiVersion: "v1", kind: "Service", spec: { ports: [{ port: 80 }] } }, ""],
  [DEPLOYMENT, "", "spec.template.spec", "spec.template.spec.containers.0"],
  [{ ...POLICY, spec: { ...POLICY.spec, jwt: { providers: [PROVIDER] } } }, "spec.jwt.providers.0"],
];

const isMap = (value) => value?.constructor === Object;

function merged(whole, [step, ...rest], part) {
  if (step !== undefined) {
    return Object.assign(structuredClone(whole), { [step]: merged(whole[step] ?? {}, rest, part) });
  }
  if (!isMap(whole) || !isMap(part)) return part;
  const fields = Object.entries(part).map(([name, value]) => [name, merged(whole[name], [], value)]);
  return { ...whole, ...Object.fromEntries(fields) };
}

/** The whole objects that `part` could be a part of. */
export function completions(part) {
  // Annotations take any key, so only what looks like one is tried there.
  const isAnnotations = Object.keys(part).every((key) => key.includes("/"));
  return (isAnnotations ? [[INGRESS, "metadata.annotations"]] : PLACES).flatMap(([object, ...paths]) =>
    paths.map((path) => merged({ ...object, metadata: { name: "example" } }, path.match(/[^.]+/g) ?? [], part)),
  );
}
