{{- range $service := list "shortener" "redirector" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "linklet.serviceMetadata" (list $ $service) | nindent 2 }}
spec:
  maxUnavailable: {{ (get $.Values $service).maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "linklet.serviceSelector" (list $ $service) | nindent 6 }}
{{- end }}
