# A part of prometheus.yml, for a Prometheus without the operator. It sets the
# same job and instance as the PodMonitor, and no pod label, since counters outlive pods.
scrape_configs:
  - job_name: apiserver-log-exporter
    scrape_interval: 15s
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=apiserver-log-exporter
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
