# The demo, with Prometheus, Grafana and Jaeger: see README.md. Ports open on loopback only.
name: apiserver-log-exporter

services:
  demo:
    build: ../..
    command:
      - demo
      - --web.listen-address=:10180
      - --otlp.endpoint=http://jaeger:4318
      - --node=cp-1
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    ports: ["127.0.0.1:10180:10180"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../helm/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports: ["127.0.0.1:9090:9090"]

  jaeger:
    image: jaegertracing/jaeger:2.15.0
    ports:
      - "127.0.0.1:4318:4318"
      - "127.0.0.1:16686:16686"

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      # An exemplar opens in Explore, which a Viewer may not use.
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/dashboard.json
    volumes:
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/local.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/local.yaml:ro
      - ../../helm/dashboard.json:/etc/dashboards/dashboard.json:ro
    ports: ["127.0.0.1:3000:3000"]
