{{- if .Values.ingress.enabled }}
{{- $url := urlParse .Values.publicUrl }}
{{- /* A prefix also matches itself, and "v1" and "-" can be links: hence their exact rules. */}}
{{- $routes := list
      (list "Exact" "/" "shortener")
      (list "Exact" "/shortlinks" "shortener")
      (list "Exact" "/data/url" "shortener")
      (list "Exact" "/yourls-api.php" "shortener")
      (list "Exact" "/-/status" "redirector")
      (list "Exact" "/v1" "redirector")
      (list "Exact" "/-" "redirector")
      (list "Prefix" "/v1" "shortener")
      (list "Prefix" "/-" "shortener")
      (list "Prefix" "/" "redirector") }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "linklet.name" . }}
  labels:
    {{- include "linklet.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - hosts: [{{ quote $url.hostname }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          {{- range $routes }}
          - pathType: {{ index . 0 }}
            path: {{ print (trimSuffix "/" $url.path) (index . 1) | quote }}
            backend:
              service:
                name: {{ include "linklet.name" $ }}-{{ index . 2 }}
                port: { name: http }
          {{- end }}
{{- end }}
