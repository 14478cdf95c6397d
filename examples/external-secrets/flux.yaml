apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: web
  namespace: web
spec:
  interval: 1h
  url: GIT_URL
  ref: { branch: main }
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: web
spec:
  interval: 1h
  chart:
    spec:
      chart: examples/external-secrets/chart
      sourceRef: { kind: GitRepository, name: web }
  valuesFrom:
    - { kind: Secret, name: web-values }
