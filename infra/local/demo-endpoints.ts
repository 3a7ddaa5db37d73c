import type { Admin } from "./admin.ts";
import type { Service } from "./node/objects.ts";

/** The local node answers for the demo's Services without pods. These slices keep them from being reported as down. */
export async function markDemoReady(cluster: Pick<Admin, "request" | "apply">): Promise<void> {
  const path = "/api/v1/namespaces/default/services?fieldSelector=metadata.name!=kubernetes";
  const { items } = await cluster.request<{ items: Service[] }>("GET", path);
  await cluster.apply(
    items.map(({ metadata: { namespace, name } }, index) => ({
      apiVersion: "discovery.k8s.io/v1",
      kind: "EndpointSlice",
      metadata: { namespace, name: `${name}-demo`, labels: { "kubernetes.io/service-name": name } },
      addressType: "IPv4",
      // The node redirects every address of a Service, so nothing is sent to this one.
      ports: [{ name: "", port: 8080 }],
      endpoints: [{ addresses: [`192.0.2.${index + 1}`] }],
    })),
  );
}
