{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "apiserver-log-exporter.serviceAccountName" . }}
  namespace: {{ include "apiserver-log-exporter.namespace" . }}
  labels:
    {{- include "apiserver-log-exporter.labels" (list . dict) | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
