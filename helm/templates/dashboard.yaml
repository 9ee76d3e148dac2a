{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "apiserver-log-exporter.fullname" . }}-dashboard
  namespace: {{ .Values.dashboard.namespace | default (include "apiserver-log-exporter.namespace" .) }}
  labels:
    {{- include "apiserver-log-exporter.labels" (list . .Values.dashboard.labels) | nindent 4 }}
  {{- with .Values.dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  apiserver-log-exporter.json: |
    {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
