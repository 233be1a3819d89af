{{- if .Values.httpRoute.enabled }}
{{- $url := urlParse .Values.publicUrl }}
{{- if not .Values.httpRoute.parentRefs }}
{{- fail "httpRoute.parentRefs must name a Gateway, as in [{name: public}]" }}
{{- end }}

{{- /* An exact path wins over a prefix, and a longer prefix over a shorter. "v1" and "-" can be links. */}}
{{- $rules := list
      (list "shortener" "Exact" (list "/" "/shortlinks" "/data/url" "/yourls-api.php"))
      (list "redirector" "Exact" (list "/-/status" "/v1" "/-"))
      (list "shortener" "PathPrefix" (list "/v1" "/-"))
      (list "redirector" "PathPrefix" (list "/")) }}

{{- /* Short URLs on other domains have no path before the code. A route takes 16 hosts. */}}
{{- $routes := list (dict "suffix" "" "hosts" (list $url.hostname) "prefix" (trimSuffix "/" $url.path)) }}
{{- range $number, $hosts := chunk 16 .Values.httpRoute.otherHosts }}
{{- $routes = append $routes (dict "suffix" (printf "-domains-%d" (add1 $number)) "hosts" $hosts "prefix" "") }}
{{- end }}

{{- range $route := $routes }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ include "linklet.name" $ }}{{ $route.suffix }}
  labels:
    {{- include "linklet.labels" $ | nindent 4 }}
  annotations: {{ toJson $.Values.httpRoute.annotations }}
spec:
  parentRefs: {{ toJson $.Values.httpRoute.parentRefs }}
  hostnames: {{ toJson $route.hosts }}
  rules:
    {{- range $rule := $rules }}
    - matches:
        {{- range index $rule 2 }}
        - path: { type: {{ index $rule 1 }}, value: {{ print $route.prefix . | quote }} }
        {{- end }}
      backendRefs:
        - { group: "", kind: Service, name: {{ include "linklet.name" $ }}-{{ index $rule 0 }}, port: 80, weight: 1 }
      {{- if and $.Values.httpRoute.apiTimeout (eq (index $rule 0) "shortener") }}
      timeouts: { request: {{ quote $.Values.httpRoute.apiTimeout }} }
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
