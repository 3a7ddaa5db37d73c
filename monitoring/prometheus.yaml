# An example for a Prometheus that runs in the cluster, and may list pods. The alerts and the dashboard use these jobs' names.
global:
  scrape_interval: 30s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: wakegate-proxies
    kubernetes_sd_configs:
      - role: pod
        selectors: [{ role: pod, label: wakegate.dev/proxy }]
    relabel_configs:
      # The annotation is on the pods whose profile has metrics.enabled.
      - source_labels:
          - __meta_kubernetes_pod_annotation_prometheus_io_scrape
          - __meta_kubernetes_pod_container_port_name
          - __meta_kubernetes_pod_phase
        regex: true;status;Running
        action: keep
      - { source_labels: [__meta_kubernetes_namespace], target_label: namespace }
      - { source_labels: [__meta_kubernetes_pod_name], target_label: pod }

  # The admin port of `wakegate serve`. Leave this job out for a deployment on AWS or Workers.
  - job_name: wakegate-controller
    static_configs:
      - targets: ["localhost:9080"]
