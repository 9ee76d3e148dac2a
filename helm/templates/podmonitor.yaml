{{- if .Values.podMonitor.enabled }}
{{- $monitor := .Values.podMonitor }}
{{- if and .Values.kubeRBACProxy.enabled (not $monitor.authorization) (not $monitor.tlsConfig.cert) }}
{{- fail "kubeRBACProxy would refuse every scrape: set podMonitor.authorization (docs/install.md)" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "apiserver-log-exporter.metadata" (list . $monitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "apiserver-log-exporter.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      scheme: {{ include "apiserver-log-exporter.scheme" . }}
      {{- range $field, $value := pick $monitor "authorization" "interval" "metricRelabelings" "scrapeTimeout" "tlsConfig" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      relabelings:
        - action: replace
          targetLabel: job
          replacement: apiserver-log-exporter
        {{- /* Counters outlive pods: a new pod has to continue its node's series. */}}
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - action: labeldrop
          regex: pod|container|endpoint
        {{- with .Values.clusterName }}
        - action: replace
          targetLabel: cluster
          replacement: {{ quote . }}
        {{- end }}
        {{- with $monitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
