apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web
  namespace: argocd
  annotations:
    gitops-resync.io/sources: secret/web-values#values.yaml
spec:
  project: default
  source:
    repoURL: https://git.example.com/apps.git
    targetRevision: main
    path: web
    plugin:
      name: helm-secret-values
      env:
        - { name: VALUES_SECRET, value: web-values }
  destination:
    server: https://kubernetes.default.svc
    namespace: web
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
