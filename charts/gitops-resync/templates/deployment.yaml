{{- $managementSecret := include "gitops-resync.managementSecret" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gitops-resync.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "gitops-resync.replicas" . }}
  strategy:
    type: RollingUpdate
    {{- /* With a Lease, a successor fills its caches first. Without one, the old pod is stopped first. */}}
    rollingUpdate:
      maxSurge: {{ .Values.leaderElect | ternary 1 0 }}
      maxUnavailable: {{ .Values.leaderElect | ternary 0 1 }}
  selector:
    matchLabels:
      {{- include "gitops-resync.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gitops-resync.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/config" (include "gitops-resync.files" . | sha256sum) }}
        {{- merge $checksum .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "gitops-resync.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      # The variables of a Service named gitops-resync would look like options.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: controller
          {{- with .Values.image }}
          {{- $version := empty .digest | ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest) }}
          image: {{ print .repository $version | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args: [run, --config, /etc/gitops-resync/config.yaml]
          {{- with concat (include "gitops-resync.proxyEnv" . | fromYamlArray) (.Values.extraEnv | default list) }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http
              containerPort: {{ int .Values.port }}
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # A fatal error is one line on stderr; this shows it in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/gitops-resync
              readOnly: true
            {{- if $managementSecret }}
            - name: fleet-management
              mountPath: /etc/fleet-management
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "gitops-resync.fullname" . | quote }}
        {{- if $managementSecret }}
        - name: fleet-management
          secret:
            secretName: {{ quote $managementSecret }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "gitops-resync.selectorLabels" . | nindent 20 }}
        {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
