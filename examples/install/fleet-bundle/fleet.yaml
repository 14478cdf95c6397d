defaultNamespace: gitops-resync
helm:
  releaseName: gitops-resync
  chart: ../../../charts/gitops-resync
  valuesFrom:
    - configMapKeyRef: { namespace: fleet-local, name: gitops-resync-values, key: values.yaml }
