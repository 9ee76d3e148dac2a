{{- if .Values.kubeRBACProxy.enabled }}
{{- $account := include "apiserver-log-exporter.serviceAccountName" . }}
{{- if eq $account "default" }}
{{- fail "kubeRBACProxy would grant rights to the namespace's default service account: set serviceAccount.create or serviceAccount.name" }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "apiserver-log-exporter.namespace" . }}:{{ include "apiserver-log-exporter.fullname" . }}
  labels:
    {{- include "apiserver-log-exporter.labels" (list . dict) | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:auth-delegator
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ include "apiserver-log-exporter.namespace" . }}
{{- end }}
