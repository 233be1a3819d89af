{{- range $service := list "shortener" "redirector" }}
{{- $own := get $.Values $service }}
{{- $this := list $ $service }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "linklet.serviceMetadata" $this | nindent 2 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  # A new pod that reaches no database never gets ready, and the old ones stay.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  minReadySeconds: 5
  selector:
    matchLabels:
      {{- include "linklet.serviceSelector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "linklet.serviceSelector" $this | nindent 8 }}
      {{- with $own.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named linklet-… would add LINKLET_… variables of its own.
      enableServiceLinks: false
      # The drain, 15 s for requests, 20 s for clicks, and 5 s to spare.
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 15 20 5 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          # The pods of a lost zone must be able to start in the others.
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "linklet.serviceSelector" $this | nindent 14 }}
        {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "volumes" }}
      {{- with get $own $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ $service }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [{{ $service }}]
          env:
            {{- include "linklet.env" $this | trim | nindent 12 }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          # A shortener waits 20 s for the store, and may take 60 s to prepare a new one.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 45
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          # Never /-/status: an outage would take away the pods that still hold the links.
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          {{- with $own.volumeMounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
{{- end }}
