apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 1s
      exemplarTraceIdDestinations:
        - name: trace_id
          datasourceUid: traces
  - name: Traces
    uid: traces
    type: jaeger
    access: proxy
    url: http://jaeger:16686
