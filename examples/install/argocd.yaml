# Installs gitops-resync through Argo CD. Replace GIT_URL and IMAGE, as docs/install.md shows.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gitops-resync
  namespace: argocd
spec:
  # It must allow cluster-scoped resources, as the stock default project does.
  project: default
  source:
    repoURL: GIT_URL
    targetRevision: main
    path: charts/gitops-resync
    helm:
      valuesObject:
        image:
          repository: IMAGE
        adapters:
          fleet: { enabled: false }
          flux: { enabled: false }
  destination:
    server: https://kubernetes.default.svc
    namespace: gitops-resync
  syncPolicy:
    automated: { prune: true }
    syncOptions: [CreateNamespace=true]
