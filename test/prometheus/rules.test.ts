import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, promtool, shipped, shippedPath } from "./prometheus.ts";

const PROXY = 'job="monitoring/wakegate-proxies"';
const requests = (labels: string, values: string) => ({ [`envoy_wakegate_requests_total{${labels}}`]: values });
const DURATION = "envoy_wakegate_request_duration_milliseconds";

/** For each alert, series that are wrong for 20 minutes and then right for 40. */
const RISING = "0+100x20 2000+0x40";
const ALWAYS_RISING = "0+100x61";
const until20 = (wrong: number, right: number) => `${wrong}+0x20 ${right}+0x40`;
const FAULTS = {
  WakegateRouteErrors: { ...requests('code="503"', RISING), ...requests('code="200"', ALWAYS_RISING) },
  WakegateGrpcErrors: requests('route_kind="GRPCRoute", grpc_status="14"', RISING),
  WakegateRouteSlow: {
    [`${DURATION}_bucket{route_kind="Ingress", le="1000"}`]: "0+0x61",
    [`${DURATION}_bucket{route_kind="Ingress", le="2500"}`]: RISING,
    [`${DURATION}_bucket{route_kind="Ingress", le="+Inf"}`]: RISING,
    [`${DURATION}_count{route_kind="Ingress"}`]: RISING,
  },
  WakegateProxyDown: { [`up{${PROXY}}`]: until20(0, 1), 'up{job="other"}': "0+0x61" },
  WakegateBackendUnreachable: {
    [`envoy_cluster_upstream_cx_connect_fail{${PROXY}}`]: RISING,
    [`envoy_cluster_upstream_cx_total{${PROXY}}`]: ALWAYS_RISING,
  },
  WakegateProxyMemoryHigh: {
    [`envoy_overload_envoy_resource_monitors_fixed_heap_pressure{${PROXY}}`]: until20(85, 84),
  },
  WakegateProxySheddingLoad: {
    [`envoy_overload_envoy_overload_actions_stop_accepting_requests_active{${PROXY}}`]: until20(1, 0),
  },
  WakegateCertificateExpiring: { [`envoy_server_days_until_first_cert_expiring{${PROXY}}`]: until20(6, 7) },
  WakegateControllerDown: { 'up{job="wakegate-controller"}': until20(0, 1) },
  WakegatePassesFailing: { wakegate_failed_passes_total: RISING, wakegate_passes_total: ALWAYS_RISING },
  WakegateClustersOverdue: { wakegate_overdue_clusters: until20(1, 0) },
  WakegateConfigurationRejected: { wakegate_rejecting_clusters: until20(1, 0) },
};

test("the documented query for rare errors finds a series that is new, has come back or has risen", async () => {
  const page = await readFile(join(import.meta.dirname, "../../docs/observability.md"), "utf8");
  const [query] = /increase\(envoy_wakegate_requests_total[^`]*offset 1h\)/.exec(page);
  const routes = { new: "_x100 1x20", back: "3x20 _x80 4x20", risen: "1x100 2x20", old: "1x120" };
  const input_series = Object.entries(routes).map(([name, values]) => ({
    series: `envoy_wakegate_requests_total{code="500", route_name="${name}"}`,
    values,
  }));
  const exp_samples = ["new", "back", "risen"].map((name) => ({ labels: `{route_name="${name}"}`, value: 1 }));
  const promql_expr_test = [{ expr: `count by (route_name) (${query})`, eval_time: "115m", exp_samples }];
  const folder = await folderWith({ "tests.yaml": { tests: [{ interval: "1m", input_series, promql_expr_test }] } });
  expect(await promtool("test", "rules", join(folder, "tests.yaml"))).toContain("SUCCESS");
});

test("each alert waits for its duration, fires, and ends with its cause", async () => {
  const rules = (await shipped("alerts.yaml")).groups.flatMap((group) => group.rules);
  const tests = rules.map(({ alert, for: wait }) => {
    const minutes = Number.parseInt(wait, 10);
    const firingAt = (minute: number, value: number) => ({
      expr: `count(ALERTS{alertname="${alert}", alertstate="firing"}) or vector(0)`,
      eval_time: `${minute}m`,
      exp_samples: [{ labels: "{}", value }],
    });
    return {
      interval: "1m",
      input_series: Object.entries(FAULTS[alert]).map(([series, values]) => ({ series, values })),
      promql_expr_test: [firingAt(minutes - 1, 0), firingAt(minutes + 2, 1), firingAt(45, 0)],
    };
  });
  const folder = await folderWith({ "tests.yaml": { rule_files: [shippedPath("alerts.yaml")], tests } });
  expect(await promtool("test", "rules", join(folder, "tests.yaml"))).toContain("SUCCESS");
});
