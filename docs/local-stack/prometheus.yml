global:
  scrape_interval: 1s
  evaluation_interval: 5s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: apiserver-log-exporter
    static_configs:
      - targets: ["demo:10180"]
        labels:
          instance: cp-1
