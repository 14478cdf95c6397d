# Any Application that may use the plugin can read these Secrets, so list them by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: helm-secret-values
  namespace: argocd
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [web-values]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: helm-secret-values
  namespace: argocd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: helm-secret-values
subjects:
  - kind: ServiceAccount
    name: argocd-repo-server
    namespace: argocd
