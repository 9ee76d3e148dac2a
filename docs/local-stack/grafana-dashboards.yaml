apiVersion: 1
providers:
  - name: apiserver-log-exporter
    options:
      path: /etc/dashboards
