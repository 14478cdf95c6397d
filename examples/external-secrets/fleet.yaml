apiVersion: fleet.cattle.io/v1alpha1
kind: GitRepo
metadata:
  name: web
  namespace: fleet-local
spec:
  repo: GIT_URL
  branch: main
  paths: [examples/external-secrets/chart]
