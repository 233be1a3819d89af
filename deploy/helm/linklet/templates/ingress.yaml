{{- if .Values.ingress.enabled }}
{{- $url := urlParse .Values.publicUrl }}

{{- /* Traefik compares a prefix by character, so without its last slash "/v1" would take "/v1x". */}}
{{- $prefixes := list
      (list "Prefix" "/v1/" "shortener")
      (list "Prefix" "/-/" "shortener")
      (list "Prefix" "/" "redirector") }}

{{- /*
By the specification the prefix "/v1/" also matches "/v1", and "v1" and "-" can be links.
Some releases of ingress-nginx refuse a dot in a path of any type but ImplementationSpecific.
AWS's controller tries that type after all prefixes of the same Ingress, so a single one must not use it.
*/}}
{{- $exact := list
      (list "Exact" "/" "shortener")
      (list "Exact" "/shortlinks" "shortener")
      (list "Exact" "/data/url" "shortener")
      (list (ternary "Exact" "ImplementationSpecific" .Values.ingress.single) "/yourls-api.php" "shortener")
      (list "Exact" "/-/status" "redirector")
      (list "Exact" "/v1" "redirector")
      (list "Exact" "/-" "redirector") }}

{{- /*
Traefik tries first the rule with the longest text, and "PathPrefix(/)" is longer than "Path(/)".
A priority overrides that length, but holds for a whole Ingress: hence a second one.
*/}}
{{- $priority := "traefik.ingress.kubernetes.io/router.priority" }}
{{- if hasKey .Values.ingress.annotations $priority }}
{{- fail (printf "%s is set by the chart" $priority) }}
{{- end }}
{{- $forTraefik := dict $priority "10000" "traefik.ingress.kubernetes.io/router.pathmatcher" "Path" }}

{{- /* AWS's controller makes one load balancer for a group, and tries its Ingresses from the lowest order. */}}
{{- $group := "alb.ingress.kubernetes.io/group.name" }}
{{- $order := "alb.ingress.kubernetes.io/group.order" }}
{{- $ownGroup := printf "%s.%s" .Release.Namespace (include "linklet.name" .) }}
{{- if gt (len $ownGroup) 63 }}
{{- $ownGroup = printf "linklet-%s" (sha256sum $ownGroup | trunc 32) }}
{{- end }}
{{- $name := get .Values.ingress.annotations $group | default $ownGroup }}
{{- $first := get .Values.ingress.annotations $order | default "1" | int }}
{{- $ingresses := list
      (list "" $prefixes (dict $group $name $order (add1 $first | toString)))
      (list "-exact" $exact (merge (dict $group $name $order (toString $first)) $forTraefik)) }}

{{- /* Google's controller turns the prefix "/v1/" into "/v1" and "/v1/*". Of two equal paths the later wins. */}}
{{- if .Values.ingress.single }}
{{- $ingresses = list (list "" (concat $prefixes $exact) dict) }}
{{- end }}

{{- /* Short URLs on other domains have no path before the code. */}}
{{- $sites := list (dict "host" $url.hostname "prefix" (trimSuffix "/" $url.path) "tlsSecretName" .Values.ingress.tlsSecretName) }}
{{- range .Values.ingress.otherHosts }}
{{- $sites = append $sites (merge (dict "prefix" "") . (dict "tlsSecretName" $.Values.ingress.tlsSecretName)) }}
{{- end }}
{{- $certificates := list }}
{{- range $sites }}
{{- if .tlsSecretName }}
{{- $certificates = append $certificates (dict "hosts" (list .host) "secretName" .tlsSecretName) }}
{{- end }}
{{- end }}

{{- range $ingresses }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "linklet.name" $ }}{{ index . 0 }}
  labels:
    {{- include "linklet.labels" $ | nindent 4 }}
  annotations: {{ merge (index . 2) $.Values.ingress.annotations | toJson }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $certificates }}
  tls: {{ toJson . }}
  {{- end }}
  rules:
    {{- $paths := index . 1 }}
    {{- range $site := $sites }}
    - host: {{ quote $site.host }}
      http:
        paths:
          {{- range $paths }}
          - pathType: {{ index . 0 }}
            path: {{ print $site.prefix (index . 1) | quote }}
            backend:
              service:
                name: {{ include "linklet.name" $ }}-{{ index . 2 }}
                port: { name: http }
          {{- end }}
    {{- end }}
{{- end }}
{{- end }}
