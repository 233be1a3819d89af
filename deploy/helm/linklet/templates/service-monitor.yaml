{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "linklet.name" . }}
  labels:
    {{- include "linklet.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  # The alert rules expect job="linklet".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "linklet.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps Linklet's own `service` label, which the operator would rename.
      honorLabels: true
{{- end }}
