# Required. The start of every short URL, and the Ingress's host.
publicUrl: ""

image:
  # Required. Where you pushed the image.
  repository: ""
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The keys in each service's Secret. Leave cacheUrl empty to run without Redis. Only the shortener
# is given adminKey and oidcClientSecret, which is for sign-in.
secretKeys:
  storeUrl: store-url
  cacheUrl: cache-url
  adminKey: admin-key
  oidcClientSecret: ""

# Any setting of docs/settings.md, named as in the TOML file. Each service can add its own.
settings:
  log_format: json
  # Must cover the ingress controller, or all visitors share one rate limit. Narrow it to the pod
  # network if visitors come from private addresses.
  trusted_proxies: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]

# How long a stopping pod still takes requests, while the ingress controller learns that it is
# going. The grace period follows from this.
drainSeconds: 10

# "[::]" on an IPv6 or dual-stack cluster.
listenAddress: 0.0.0.0

shortener:
  # A Secret that you make.
  secretName: linklet
  settings: {}
  # Used when autoscaling is off.
  replicas: 2
  autoscaling: { enabled: true, minReplicas: 2, maxReplicas: 6, cpuPercent: 70 }
  maxUnavailable: 1
  resources:
    requests: { cpu: 250m, memory: 128Mi }
    limits: { memory: 512Mi }
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # For a blocklist, or a database's certificate authority.
  volumes: []
  volumeMounts: []

redirector:
  secretName: linklet
  settings: {}
  replicas: 3
  autoscaling: { enabled: true, minReplicas: 3, maxReplicas: 20, cpuPercent: 60 }
  maxUnavailable: 1
  resources:
    requests: { cpu: 500m, memory: 384Mi }
    # memory_cache_mb (256), and what clicks, changes and connections take in an outage.
    limits: { memory: 768Mi }
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  volumes: []
  volumeMounts: []

ingress:
  enabled: true
  className: ""
  # Yours are added to these, which other controllers ignore.
  annotations:
    # A bulk request may have 10 MiB; the default is 1.
    nginx.ingress.kubernetes.io/proxy-body-size: 10m
    # A Location may have 8 KiB; the default for all of a response's headers is 4.
    nginx.ingress.kubernetes.io/proxy-buffer-size: 16k
    # ingress-nginx 1.13.0 does not derive this from the one above.
    nginx.ingress.kubernetes.io/proxy-busy-buffers-size: 32k
    # The default on AWS, `instance`, needs a NodePort. Its default check, of `/`, gets a redirector's 404.
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/healthcheck-path: /readyz
  # One Ingress in place of two, for a controller that makes a load balancer for each, as Google's
  # does. Not for Traefik or ingress-nginx.
  single: false
  # A Secret with the host's certificate.
  tlsSecretName: ""
  # Each host of your other domains, as { host: go.example.de }, with a tlsSecretName if it has its own.
  otherHosts: []

# For the Gateway API. Turn the Ingress off, unless you want both.
httpRoute:
  enabled: false
  # Your Gateway, as { name: public, namespace: gateways }. It holds the certificates.
  parentRefs: []
  annotations: {}
  # Each host of your other domains.
  otherHosts: []
  # For a gateway that ends long requests, such as exports: a duration, or 0s for no limit. Not all support it.
  apiTimeout: ""

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
