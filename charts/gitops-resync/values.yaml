image:
  # Required. No image is published: build and push one, as docs/install.md shows.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  # sha256:...; wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent

# RBAC follows these. An adapter idles while its tool is not installed.
adapters:
  fleet:
    enabled: true
    # auto redeploys only what reads the change, within its rolloutStrategy. owner redeploys the whole GitRepo,
    # HelmOp or Bundle. deployment redeploys each Bundle on each cluster at once.
    strategy: auto
    # Also grant the writes of the other strategies, which the fleet-strategy annotation may choose.
    allowOtherStrategy: true
    # Bundles that may be redeployed although they do not read the source.
    maxBystanders: 10
    # The Fleet Cluster that the controller runs in.
    localCluster: fleet-local/local
    # Watch sources in downstream clusters, through each Cluster's kubeConfigSecret.
    downstream: false
    # For an install in a downstream cluster: a Secret in the release's namespace that leads to the management cluster.
    managementKubeconfig:
      secretName: ''
      key: kubeconfig
  flux:
    enabled: true
  argocd:
    enabled: true
    # The sources that Applications read, by plugin name or label selector. See docs/argocd.md.
    plugins: []
    # The AppProjects whose sync windows other projects inherit, or [none].
    globalProjects: []
  workloads:
    enabled: false
    # Roll every workload that has not opted out. Needs `enabled`.
    all: false
    # Turn it off while Reloader still runs.
    reloaderAnnotations: true
  # Tools that write or copy Secrets. The commands follow them, and so does the controller if there are policies.
  externalSecrets:
    enabled: true
  vaultSecrets:
    enabled: true
  sealedSecrets:
    enabled: true
  certManager:
    enabled: true
  reflector:
    enabled: true
  replicator:
    enabled: true
  kyverno:
    enabled: true
  fluxOperator:
    enabled: true
  # The entries of customAdapters in docs/adapters.md. For RBAC each also has `resource`, the plural of its kind,
  # and `clusterScoped: true` if the kind has no namespace.
  custom: []
  # JavaScript adapters by name: --set-file adapters.plugins.reports=reports.mjs. Grant their kinds in rbac.extraRules.
  plugins: {}
  # JavaScript adapters that are in the image or in extraVolumes.
  pluginPaths: []

# Read nothing outside these namespaces, and bind only Roles. Default: all.
namespaces: []
# Leave owners in these namespaces alone.
excludeNamespaces: []
# Track only owners in namespaces with these labels, such as team=web.
namespaceSelector: ''
# Track only owners with gitops-resync.io/enabled: "true".
optIn: false
# Follow references that tenants declare into other namespaces.
allowCrossNamespace: false

# Change freeze: track changes, and deliver them when it is lifted.
hold: false
# Follow gitops-resync.io/hold and /enabled on Namespaces. That takes a ClusterRole, so auto means: unless
# `namespaces` is set.
namespaceAnnotations: auto
# Waves, windows and approval. The first policy that matches an owner applies: see docs/rollouts.md.
policies: []
#  - name: production
#    namespaces: [shop]
#    waves:
#      - { selector: { matchLabels: { tier: canary } }, soak: 5m }
#      - { maxUpdate: 25% }
#    windows:
#      - { kind: allow, schedule: '0 22 * * MON-FRI', duration: 4h, timeZone: Europe/Berlin }
# Log what would be triggered. One replica runs, and it is granted no write.
dryRun: false
debounce: 2s
maxDelay: 30s
minInterval: 10s
deleteGrace: 30s
confirmTimeout: 10m
# What to do about a Helm release that is stale when it is first tracked: report, repair or off.
verify: report
# Triggers a second; 0 is unlimited.
rate: 20
burst: 100

# A Secret in the controller's namespace whose key `url` is a webhook for outcomes.
notifySecret: ''
# json, slack, teams or google-chat.
notifyFormat: json
# Any of deployed, failed and blocked. Default: all.
notifyOn: []

# For the webhook and for other clusters. The pod's own API server is always reached directly.
# For a URL with a password, set HTTPS_PROXY from a Secret in extraEnv.
proxy:
  https: ''
  http: ''
  # Hosts, domains and CIDRs that are reached directly.
  noProxy: [.svc, .cluster.local]

logLevel: info
logFormat: json

replicas: 2
# More than one replica needs it.
leaderElect: true
# Default: the release's full name.
leaseName: ''
# Holds the digest key and the Lease. Default: the release's namespace.
controllerNamespace: ''
# To work on another cluster than the pod's: the path of a file in extraVolumes, and a context in it.
kubeconfig: ''
context: ''
# Serves /healthz, /readyz and /metrics.
port: 8080

crds:
  # Only one release in a cluster can own the CRD. It stays when that release is uninstalled.
  install: true

serviceAccount:
  create: true
  # Default: the release's full name.
  name: ''
  annotations: {}

rbac:
  create: true
  # Show records to holders of the view, edit and admin roles. That takes a ClusterRole, so auto means:
  # unless `namespaces` is set.
  aggregateToView: auto
  # Granted wherever the controller works: in each of `namespaces`, or cluster-wide.
  extraRules: []
  # Granted cluster-wide, also when `namespaces` is set.
  extraClusterRules: []

# By the figures in docs/performance.md, the memory request covers 2,000 owners, and the limit 20,000 with room
# to spare. Idling takes about 1m of CPU; the request is for lists and bursts.
# A CPU limit would delay renewals of the Lease.
resources:
  requests:
    cpu: 50m
    memory: 192Mi
  limits:
    memory: 512Mi

# The image's user is 65532. None is set here, so that OpenShift can assign its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podDisruptionBudget:
  # Has no effect with one replica.
  enabled: true

networkPolicy:
  enabled: false
  # Who may read /metrics, as NetworkPolicy peers. Default: every pod. [] is nobody.
  metricsFrom:
    - namespaceSelector: {}
  # Egress rules besides DNS. They must reach the API server, downstream clusters, the webhook and any proxy.
  egress:
    - ports:
        - { protocol: TCP, port: 443 }
        # Rancher's Service maps 443 to this port of its pods, and a policy sees the pod's port.
        - { protocol: TCP, port: 444 }
        - { protocol: TCP, port: 6443 }

# These two need the Prometheus Operator. `labels` are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # Added to every alert, for routing.
  alertLabels: {}
  # Alerts to leave out, by name.
  disabled: []
  undeliveredAfterSeconds: 3600

# A ConfigMap for Grafana's dashboard sidecar.
grafanaDashboard:
  enabled: false
  # Default: the release's namespace.
  namespace: ''
  labels:
    grafana_dashboard: '1'
  annotations: {}

nameOverride: ''
fullnameOverride: ''
commonLabels: {}
podLabels: {}
podAnnotations: {}
imagePullSecrets: []
priorityClassName: ''
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Default: prefer a node of its own for each replica.
affinity: {}
topologySpreadConstraints: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
