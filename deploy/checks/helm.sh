#!/usr/bin/env bash
# Installs the chart in a real kube-apiserver, which has no nodes, and runs the two services as
# processes with the environment of their pods, behind Traefik. Needs root or user namespaces.
# shellcheck source=deploy/checks/lib.sh
source "$(dirname "$0")/lib.sh"
use_binaries
use_debian openssl openssl
use kubernetes-helm 4.2.0 helm
use kubernetes-server 1.34.3 kube-apiserver
use kubernetes-client 1.34.3 kubectl
use etcd 3.4.16 etcd
use traefik 3.7.1 traefik
use redis-server 8.8.0 redis-server redis-cli
use_debian ip iproute2

# Kubernetes refuses a loopback address for a pod. So with its tools installed, the check starts
# again in a network namespace of its own, where any address is free.
if [[ ! -v IN_OWN_NETWORK ]]; then
  namespaces=(--net)
  ((EUID == 0)) || namespaces+=(--map-root-user)
  rm -rf "$work"
  IN_OWN_NETWORK=1 exec unshare "${namespaces[@]}" deploy/checks/helm.sh "$binaries"
fi
ip link set lo up
ip address add 10.1.0.1/24 dev lo
declare -A address=([shortener]=10.1.0.2 [redirector]=10.1.0.3)
export no_proxy='*' NO_PROXY='*'
export HOME=$work KUBECONFIG=$work/kubeconfig
unset "${!HELM_@}"

chart=deploy/helm/linklet
required=(--set publicUrl=https://go.example.com --set image.repository=linklet)
cat >"$work/other.yaml" <<'END'
publicUrl: https://example.com:8443/go/
image: { tag: "1.2", pullSecrets: [registry] }
secretKeys: { cacheUrl: "" }
settings: { max_connections: 1000000, clicks: true }
drainSeconds: 5
redirector:
  secretName: redirector
  settings: { clicks: false }
  autoscaling: { enabled: false }
  maxUnavailable: 25%
  podAnnotations: { team: links }
  nodeSelector: { pool: edge }
  tolerations: [{ key: edge, operator: Exists }]
  volumes: [{ name: authority, secret: { secretName: authority } }]
  volumeMounts: [{ name: authority, mountPath: /authority }]
ingress: { className: traefik, tlsSecretName: certificate, annotations: { team: links }, otherHosts: [{ host: de.example }] }
serviceMonitor: { enabled: true, labels: { release: prometheus } }
END

etcd=http://127.0.0.1:31150 peers=http://127.0.0.1:31151 api=https://127.0.0.1:31152
start etcd etcd --data-dir "$work/etcd" --unsafe-no-fsync --listen-client-urls $etcd \
  --advertise-client-urls $etcd --listen-peer-urls $peers --initial-advertise-peer-urls $peers \
  --initial-cluster default=$peers
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >"$work/tokens"
openssl genrsa -out "$work/accounts.key" 2048 2>/dev/null
start apiserver kube-apiserver --etcd-servers $etcd --cert-dir "$work" --secure-port 31152 \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
  --token-auth-file "$work/tokens" --authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24 \
  --service-account-issuer $api --service-account-key-file "$work/accounts.key" \
  --service-account-signing-key-file "$work/accounts.key" --disable-admission-plugins ServiceAccount

helm lint --strict --quiet $chart "${required[@]}"
refuses publicUrl helm template $chart --set image.repository=linklet
refuses drainSecond helm template $chart "${required[@]}" --set drainSecond=9
refuses "belongs in the Secret" helm template $chart "${required[@]}" --set settings.admin_key=x
refuses "set by the chart" helm template $chart "${required[@]}" --set redirector.settings.drain=60s
refuses "set by the chart" helm template $chart "${required[@]}" \
  --set-json 'ingress.annotations={"traefik.ingress.kubernetes.io/router.priority": "5"}'
refuses "must name a Gateway" helm template $chart "${required[@]}" --set httpRoute.enabled=true
passed "the chart lints, and refuses bad values"

(umask 077 && cat >"$KUBECONFIG") <<END
{ apiVersion: v1, kind: Config, current-context: check,
  clusters: [{ name: check, cluster: { server: "$api", certificate-authority: apiserver.crt } }],
  users: [{ name: check, user: { token: "$token" } }],
  contexts: [{ name: check, context: { cluster: check, user: check, namespace: links } }] }
END
await apiserver kubectl get --raw /readyz
kubectl create namespace links >/dev/null
kubectl label namespace links pod-security.kubernetes.io/enforce=restricted >/dev/null
# Usage: define GROUP SCOPE KIND PLURAL. A stand-in for a definition, which knows the kind but not its fields.
define() {
  kubectl create -f - >/dev/null <<END
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: $4.$1, annotations: { api-approved.kubernetes.io: unapproved } }
spec:
  group: $1
  scope: $2
  names: { kind: $3, plural: $4 }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
    - name: v1beta1
      served: true
      storage: false
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
END
  await apiserver kubectl get "$4"
}
define monitoring.coreos.com Namespaced ServiceMonitor servicemonitors
define gateway.networking.k8s.io Cluster GatewayClass gatewayclasses
define gateway.networking.k8s.io Namespaced BackendTLSPolicy backendtlspolicies
for kind in Gateway HTTPRoute GRPCRoute TLSRoute ReferenceGrant; do
  define gateway.networking.k8s.io Namespaced $kind "${kind,,}s"
done
kubectl create -f - >/dev/null <<'END'
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: traefik }
spec: { controllerName: traefik.io/gateway-controller }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: public }
spec:
  gatewayClassName: traefik
  listeners: [{ name: web, protocol: HTTP, port: 8000, allowedRoutes: { namespaces: { from: Same } } }]
END
# The default class, as on k3s.
kubectl create -f - >/dev/null <<'END'
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: { name: traefik, annotations: { ingressclass.kubernetes.io/is-default-class: "true" } }
spec: { controller: traefik.io/ingress-controller }
END
# No controller is here to list the pods behind each Service.
for service in "${!address[@]}"; do
  kubectl create -f - >/dev/null <<END
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: $service, labels: { kubernetes.io/service-name: linklet-$service } }
addressType: IPv4
ports: [{ name: http, port: 8080 }]
endpoints: [{ addresses: [${address[$service]}], conditions: { ready: true, serving: true } }]
END
done

objects=$work/objects.json
install() {
  helm template linklet $chart "$@" | kubectl apply --dry-run=server --validate=strict \
    --server-side --force-conflicts --warnings-as-errors -f - >/dev/null
  helm upgrade --install linklet $chart "$@" >/dev/null
  kubectl get deployments,services,hpa,pdb,ingresses,httproutes,servicemonitors -o json >"$objects"
  # The security standard is enforced on pods, and no controller is here to make them.
  jq '.items[] | select(.kind == "Deployment")
    | .spec.template * {apiVersion: "v1", kind: "Pod", metadata: {name: .metadata.name}}' "$objects" |
    kubectl create --dry-run=server -f - >/dev/null
  holds "the grace period covers the drain, requests and clicks" "$objects" \
    'all(.items[] | select(.kind == "Deployment").spec.template.spec; .terminationGracePeriodSeconds >
      (.containers[0].env[] | select(.name == "LINKLET_DRAIN").value | rtrimstr("s") | tonumber) + 35)'
}

# Usage: run_pod SERVICE
run_pod() {
  local environment command
  mapfile -t environment < <(jq -r --arg store "sqlite:$work/linklet.db" --arg key "$token" "$(container "$1")"'
    | {"store-url": $store, "cache-url": "redis://127.0.0.1", "admin-key": $key} as $secret
    | .env[] | "\(.name)=\(.value // $secret[.valueFrom.secretKeyRef.key])"' "$objects" |
    sed "s/=0.0.0.0:/=${address[$1]}:/")
  mapfile -t command < <(jq -r "$(container "$1").command[]" "$objects")
  start "$1" env "${environment[@]}" "${command[@]}"
}

container() {
  echo ".items[] | select(.kind == \"Deployment\" and .metadata.name == \"linklet-$1\").spec.template.spec.containers[0]"
}

run_pods() {
  local service path
  for service in shortener redirector; do
    run_pod $service
    for path in $(jq -r "$(container $service) | .startupProbe, .livenessProbe, .readinessProbe | .httpGet.path" "$objects"); do
      await $service answers 200 "${address[$service]}:8080$path"
    done
    await $service answers 200 "${address[$service]}:9090/metrics"
  done
}

# Usage: specified SERVICE PATH... By each set of rules in $matching, which routing.jq has.
specified() {
  local path rules got
  for path in "${@:2}"; do
    for rules in "${matching[@]}"; do
      got=$(jq -r -L deploy/checks --arg path "$path" "include \"routing\"; $rules(\$path)" "$objects")
      [[ $got == "linklet-$1" ]] || fail "by the rules of $rules, $path goes to $got and not to the $1"
    done
  done
}
matching=(ingress aws)

# Usage: reaches SERVICE STATUS PATH [curl's arguments]. The path is below $site.
reaches() {
  local id=request-$((++requests)) got
  got=$(curl -s --max-time 30 -o /dev/null -w '%{http_code}' -H "X-Check: $id" "${@:4}" "$site$3" \
    --connect-to ::127.0.0.1:8000) || fail "Traefik does not answer for $3"
  await traefik grep -qF "\"$id\"" "$work/access.log"
  got+=" from $(grep -F "\"$id\"" "$work/access.log" | jq -r .ServiceAddr)"
  [[ $got == "$2 from ${address[$1]}:8080" ]] || fail "$site$3 should get $2 from the $1, but got $got"
  specified "$1" "/$(cut -d / -f 4- <<<"$site${3%%\?*}")"
}
requests=0

# Usage: try_ingress URL
try_ingress() {
  local site=$1 key=(-H "Authorization: Bearer $token") link='{"longUrl": "https://example.org/"}' code
  start traefik traefik --global.checkNewVersion=false --entryPoints.web.address=127.0.0.1:8000 \
    --providers.kubernetesIngress --providers.kubernetesGateway \
    --accessLog.filePath="$work/access.log" --accessLog.format=json \
    --accessLog.fields.headers.names.X-Check=keep
  await traefik answers 200 "$site/-/status" --connect-to ::127.0.0.1:8000

  for code in v1 v1x - -x shortlinks2 yourls-api.php5; do
    reaches shortener 201 /v1/urls "${key[@]}" -d "$(jq --arg code "$code" '.alias = $code' <<<"$link")"
    reaches redirector 302 "/$code"
  done
  reaches shortener 200 /
  reaches shortener 200 /-/
  reaches shortener 200 /-/docs/
  reaches shortener 200 /v1/urls/v1x "${key[@]}"
  reaches shortener 200 /shortlinks "${key[@]}" -d "$link"
  reaches shortener 201 /data/url -X PUT "${key[@]}" -d "$link"
  reaches shortener 200 "/yourls-api.php?action=version&signature=$token"
  reaches shortener 200 /v1/bulk "${key[@]}" --data-binary "@$work/bulk.json"
  reaches redirector 200 /-/status
  reaches redirector 200 /robots.txt
  reaches redirector 404 /shortlinks/hello
  reaches redirector 404 /data/url/hello
  if [[ $site == */go ]]; then
    reaches shortener 201 /v1/domains "${key[@]}" -d '{"host": "de.example"}'
    reaches shortener 201 /v1/urls "${key[@]}" -d "$(jq '.alias = "only-here" | .domain = "de.example"' <<<"$link")"
    await traefik answers 302 http://de.example/only-here --connect-to ::127.0.0.1:8000
    reaches redirector 404 /only-here
  fi
  stop traefik KILL || true
}
# Exactly the largest body that a bulk request may have.
printf '%-10485760s' '{"items": [{"longUrl": "https://example.org/"}]}' >"$work/bulk.json"

start redis redis-server --bind 127.0.0.1 --save '' --dir "$work"
await redis redis-cli ping
install "${required[@]}"
holds "each service has its four objects, and there are two Ingresses" "$objects" '.items | length == 10'
holds "ingress-nginx accepts every path" "$objects" \
  'all(.items[] | select(.kind == "Ingress").spec.rules[].http.paths[];
    .pathType == "ImplementationSpecific" or (.path | test("^[A-Za-z0-9_/-]+$")))'
holds "ingress-nginx lets a bulk request through" "$objects" \
  'all(.items[] | select(.kind == "Ingress"); .metadata.annotations["nginx.ingress.kubernetes.io/proxy-body-size"] == "10m")'
holds "on AWS, pods are the targets and are asked whether they are ready" "$objects" \
  'all(.items[] | select(.kind == "Ingress").metadata.annotations;
    .["alb.ingress.kubernetes.io/target-type"] == "ip" and .["alb.ingress.kubernetes.io/healthcheck-path"] == "/readyz")'
run_pods
try_ingress http://go.example.com
passed "Kubernetes accepts an install, and Traefik sends each path to its service"

for service in shortener redirector; do stop $service KILL || true; done
rm "$work"/linklet.db*
install --set image.repository=linklet -f "$work/other.yaml"
holds "one autoscaler has gone, and a ServiceMonitor has come" "$objects" \
  '[.items[].kind | select(IN("HorizontalPodAutoscaler", "ServiceMonitor"))] | length == 2 and .[0] != .[1]'
run_pods
try_ingress http://example.com:8443/go
passed "the same holds after an upgrade to a public URL with a path"

for service in shortener redirector; do stop $service KILL || true; done
rm "$work"/linklet.db*
# The API server would fill in a parent's group and kind, if it had the real definition.
install --set image.repository=linklet -f "$work/other.yaml" --set ingress.enabled=false --set-json 'httpRoute={
  "enabled": true, "otherHosts": ["de.example"], "apiTimeout": "0s",
  "parentRefs": [{"name": "public", "group": "gateway.networking.k8s.io", "kind": "Gateway"}]}'
holds "there is no Ingress" "$objects" 'all(.items[]; .kind != "Ingress")'
matching=(http_route)
run_pods
try_ingress http://example.com:8443/go
passed "the same holds with the Gateway API"

kill "${pids[redirector]}"
await redirector answers 503 "${address[redirector]}:8080/readyz"
# Longer than the default drain.
sleep 3.5
answers 302 "${address[redirector]}:8080/go/v1x" || fail "a draining redirector turns visitors away"
finish redirector || fail "the redirector did not stop cleanly"
passed "a redirector drains"

install "${required[@]}" --set ingress.single=true
holds "one Ingress is left" "$objects" '[.items[] | select(.kind == "Ingress")] | length == 1'
matching=(ingress aws google)
specified shortener / /v1/urls /-/ /shortlinks /data/url /yourls-api.php
specified redirector /hello /-/status /v1 /- /v1x
passed "a single Ingress has the same paths"
