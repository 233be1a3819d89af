#!/usr/bin/env bash
# Installs the chart in a real kube-apiserver, which has no nodes, and runs the two services as
# processes with the environment of their pods. Uses loopback ports 31150 to 31159.
# shellcheck source=deploy/checks/lib.sh
source "$(dirname "$0")/lib.sh"
use_binaries
use_debian openssl openssl
use kubernetes-helm 4.2.0 helm
use kubernetes-server 1.34.3 kube-apiserver
use kubernetes-client 1.34.3 kubectl
use etcd 3.4.16 etcd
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
ingress: { className: haproxy, tlsSecretName: certificate, annotations: { team: links } }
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
# A stand-in for the Prometheus Operator's definition, which knows the kind but not its fields.
kubectl create -f - >/dev/null <<'END'
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: servicemonitors.monitoring.coreos.com }
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: { kind: ServiceMonitor, plural: servicemonitors }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
END
await apiserver kubectl get servicemonitors

objects=$work/objects.json
install() {
  helm template linklet $chart "$@" | kubectl apply --dry-run=server --validate=strict \
    --server-side --force-conflicts --warnings-as-errors -f - >/dev/null
  helm upgrade --install linklet $chart "$@" >/dev/null
  kubectl get deployments,services,hpa,pdb,ingresses,servicemonitors -o json >"$objects"
  # The security standard is enforced on pods, and no controller is here to make them.
  jq '.items[] | select(.kind == "Deployment")
    | .spec.template * {apiVersion: "v1", kind: "Pod", metadata: {name: .metadata.name}}' "$objects" |
    kubectl create --dry-run=server -f - >/dev/null
  holds "the grace period covers the drain, requests and clicks" "$objects" \
    'all(.items[] | select(.kind == "Deployment").spec.template.spec; .terminationGracePeriodSeconds >
      (.containers[0].env[] | select(.name == "LINKLET_DRAIN").value | rtrimstr("s") | tonumber) + 35)'
}

# Usage: routes SERVICE PATH... By the rules of the Ingress specification.
routes() {
  local path
  for path in "${@:2}"; do
    holds "$path goes to the $1" "$objects" "\"$path\" as \$path
      | [.items[] | select(.kind == \"Ingress\").spec.rules[].http.paths[] | (.path | rtrimstr(\"/\")) as \$stem
        | select(.path == \$path or (.pathType == \"Prefix\" and (\$path + \"/\" | startswith(\$stem + \"/\"))))]
      | max_by([(.path | length), .pathType == \"Exact\"]).backend.service.name == \"linklet-$1\""
  done
}

install "${required[@]}"
holds "each service has its four objects" "$objects" '.items | length == 9'
routes shortener / /v1/urls /-/ /-/assets/main.js /shortlinks /data/url /yourls-api.php
routes redirector /hello /-/status /v1 /- /v1x /shortlinks/hello /data/url/hello /robots.txt
install --set image.repository=linklet -f "$work/other.yaml"
holds "one autoscaler has gone, and a ServiceMonitor has come" "$objects" \
  '[.items[].kind | select(IN("HorizontalPodAutoscaler", "ServiceMonitor"))] | length == 2 and .[0] != .[1]'
routes shortener /go/ /go/v1/urls
routes redirector /go/hello
passed "Kubernetes accepts an install and an upgrade, and the pods as restricted"

# Usage: run_pod SERVICE PORT
run_pod() {
  local container=".items[] | select(.kind == \"Deployment\" and .metadata.name == \"linklet-$1\").spec.template.spec.containers[0]"
  local command path
  mapfile -t command < <(jq -r --arg store "sqlite:$work/linklet.db" --arg key "$token" "$container"'
    | (.env[] | "\(.name)=\(.value // {"store-url": $store, "admin-key": $key}[.valueFrom.secretKeyRef.key])"), .command[]
    ' "$objects" | sed "s/0.0.0.0:8080/127.0.0.1:$2/; s/0.0.0.0:9090/127.0.0.1:$(($2 + 1))/")
  start "$1" env "${command[@]}"
  for path in $(jq -r "$container | .startupProbe, .livenessProbe, .readinessProbe | .httpGet.path" "$objects"); do
    await "$1" answers 200 "127.0.0.1:$2$path"
  done
  await "$1" answers 200 "127.0.0.1:$(($2 + 1))/metrics"
}
run_pod shortener 31154
run_pod redirector 31156
answers 201 127.0.0.1:31154/go/v1/urls -H "Authorization: Bearer $token" \
  -d '{"longUrl": "https://example.com/", "alias": "hello"}' || fail "cannot make a link"
kill "${pids[redirector]}"
await redirector answers 503 127.0.0.1:31156/readyz
# Longer than the default drain.
sleep 3.5
answers 302 127.0.0.1:31156/go/hello || fail "a draining redirector turns visitors away"
finish redirector || fail "the redirector did not stop cleanly"
passed "the services start on their pods' settings, answer the probes and drain"
