{{- range $service := list "shortener" "redirector" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "linklet.serviceMetadata" (list $ $service) | nindent 2 }}
spec:
  selector:
    {{- include "linklet.serviceSelector" (list $ $service) | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }
    - { name: metrics, port: 9090, targetPort: metrics }
{{- end }}
