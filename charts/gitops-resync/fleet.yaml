# For examples/install/fleet.yaml. It is here because a Bundle holds only what is below its fleet.yaml.
defaultNamespace: gitops-resync
helm:
  releaseName: gitops-resync
  valuesFrom:
    - configMapKeyRef: { namespace: fleet-local, name: gitops-resync-values, key: values.yaml }
