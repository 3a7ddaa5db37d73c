# Prometheus rules. Envoy's own metrics are picked by the job names of prometheus.yaml, to leave other Envoys out.
groups:
  - name: wakegate-routes
    rules:
      - alert: WakegateRouteErrors
        expr: |
          (sum by (gateway, route_kind, route_namespace, route_name) (increase(envoy_wakegate_requests_total{code=~"5.."}[5m])) >= 5)
            / sum by (gateway, route_kind, route_namespace, route_name) (increase(envoy_wakegate_requests_total[5m]))
            > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.route_kind }} {{ $labels.route_namespace }}/{{ $labels.route_name }} answers {{ $value | humanizePercentage }} of its requests with a 5xx."
      - alert: WakegateGrpcErrors
        # UNKNOWN, DEADLINE_EXCEEDED, INTERNAL, UNAVAILABLE and DATA_LOSS.
        expr: |
          (sum by (gateway, route_namespace, route_name) (increase(envoy_wakegate_requests_total{route_kind="GRPCRoute", grpc_status=~"2|4|13|14|15"}[5m])) >= 5)
            / sum by (gateway, route_namespace, route_name) (increase(envoy_wakegate_requests_total{route_kind="GRPCRoute"}[5m]))
            > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "GRPCRoute {{ $labels.route_namespace }}/{{ $labels.route_name }} fails {{ $value | humanizePercentage }} of its calls."
      - alert: WakegateRouteSlow
        # A gRPC call may be a stream, which is meant to last.
        expr: |
          histogram_quantile(0.95, sum by (gateway, route_kind, route_namespace, route_name, le) (rate(envoy_wakegate_request_duration_milliseconds_bucket{route_kind!~"GRPCRoute|"}[5m]))) > 1000
            and sum by (gateway, route_kind, route_namespace, route_name) (increase(envoy_wakegate_request_duration_milliseconds_count[5m])) >= 20
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One in twenty requests to {{ $labels.route_kind }} {{ $labels.route_namespace }}/{{ $labels.route_name }} takes over a second."

  - name: wakegate-proxies
    rules:
      - alert: WakegateProxyDown
        expr: up{job=~".*wakegate-proxies"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Proxy {{ $labels.namespace }}/{{ $labels.pod }} does not answer scrapes."
      - alert: WakegateBackendUnreachable
        expr: |
          sum by (namespace, envoy_cluster_name) (rate(envoy_cluster_upstream_cx_connect_fail{job=~".*wakegate-proxies"}[5m]))
            / sum by (namespace, envoy_cluster_name) (rate(envoy_cluster_upstream_cx_total{job=~".*wakegate-proxies"}[5m]))
            > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Most connections to {{ $labels.envoy_cluster_name }} fail."
      - alert: WakegateProxyMemoryHigh
        expr: envoy_overload_envoy_resource_monitors_fixed_heap_pressure{job=~".*wakegate-proxies"} >= 85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Proxy {{ $labels.namespace }}/{{ $labels.pod }} uses {{ $value }}% of its heap. At 95% it refuses requests."
      - alert: WakegateProxySheddingLoad
        expr: envoy_overload_envoy_overload_actions_stop_accepting_requests_active{job=~".*wakegate-proxies"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Proxy {{ $labels.namespace }}/{{ $labels.pod }} is out of memory, and answers requests with 503."
      - alert: WakegateCertificateExpiring
        expr: envoy_server_days_until_first_cert_expiring{job=~".*wakegate-proxies"} < 7
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A certificate of proxy {{ $labels.namespace }}/{{ $labels.pod }} expires within a week. wakegate doctor names it."

  # For `wakegate serve`. Traffic does not depend on it, but changes do.
  - name: wakegate-controller
    rules:
      - alert: WakegateControllerDown
        expr: up{job=~".*wakegate-controller"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The controller at {{ $labels.instance }} does not answer scrapes."
      - alert: WakegatePassesFailing
        expr: |
          sum by (cluster) (increase(wakegate_failed_passes_total[15m]))
            / sum by (cluster) (increase(wakegate_passes_total[15m]))
            > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Most passes over cluster {{ $labels.cluster }} fail."
      - alert: WakegateClustersOverdue
        expr: wakegate_overdue_clusters > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} clusters have had no successful pass for three resync periods."
      - alert: WakegateConfigurationRejected
        expr: wakegate_rejecting_clusters > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "In {{ $value }} clusters a proxy refused its configuration, and serves the last good one."
