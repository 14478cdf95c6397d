# Installs gitops-resync through Fleet. Replace GIT_URL and IMAGE, as docs/install.md shows.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gitops-resync-values
  namespace: fleet-local
data:
  values.yaml: |
    image:
      repository: IMAGE
    adapters:
      flux: { enabled: false }
      argocd: { enabled: false }
---
apiVersion: fleet.cattle.io/v1alpha1
kind: GitRepo
metadata:
  name: gitops-resync
  namespace: fleet-local
spec:
  repo: GIT_URL
  branch: main
  paths: [charts/gitops-resync]
