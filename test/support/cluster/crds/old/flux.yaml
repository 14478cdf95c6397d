# Flux 2.1: a HelmRelease's status has no history.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: helmreleases.helm.toolkit.fluxcd.io }
spec:
  group: helm.toolkit.fluxcd.io
  scope: Namespaced
  names: { kind: HelmRelease, plural: helmreleases }
  versions:
    - name: v2beta1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
            status:
              type: object
              properties:
                conditions: { x-kubernetes-preserve-unknown-fields: true }
                lastAttemptedValuesChecksum: { x-kubernetes-preserve-unknown-fields: true }
                lastHandledReconcileAt: { x-kubernetes-preserve-unknown-fields: true }
                lastReleaseRevision: { x-kubernetes-preserve-unknown-fields: true }
                observedGeneration: { x-kubernetes-preserve-unknown-fields: true }
