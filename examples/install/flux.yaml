# Installs gitops-resync through Flux. Replace GIT_URL and IMAGE, as docs/install.md shows.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: gitops-resync
  namespace: flux-system
spec:
  interval: 1h
  url: GIT_URL
  ref: { branch: main }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gitops-resync
  namespace: flux-system
spec:
  interval: 1h
  releaseName: gitops-resync
  targetNamespace: gitops-resync
  storageNamespace: gitops-resync
  install: { createNamespace: true }
  chart:
    spec:
      chart: charts/gitops-resync
      sourceRef: { kind: GitRepository, name: gitops-resync }
  values:
    image:
      repository: IMAGE
    adapters:
      fleet: { enabled: false }
      argocd: { enabled: false }
