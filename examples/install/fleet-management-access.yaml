# All that an install in a downstream cluster needs on Fleet's management cluster, besides the CRD.
# Apply it in that Cluster's status.namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gitops-resync
---
# Kubernetes fills in a token that lasts until this Secret is deleted.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: gitops-resync-token
  annotations:
    kubernetes.io/service-account.name: gitops-resync
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-resync
rules:
  - apiGroups: [fleet.cattle.io]
    resources: [bundledeployments]
    verbs: [get, list, watch]
  - apiGroups: [fleet.cattle.io]
    resources: [bundledeployments/status]
    verbs: [patch]
  - apiGroups: [gitops-resync.io]
    resources: [resyncs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gitops-resync
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gitops-resync }
subjects:
  - { kind: ServiceAccount, name: gitops-resync }
