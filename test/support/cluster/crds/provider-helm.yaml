# The Releases of Crossplane's provider-helm, without their schemas.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: releases.helm.crossplane.io }
spec:
  group: helm.crossplane.io
  scope: Cluster
  names: { kind: Release, plural: releases }
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: releases.helm.m.crossplane.io }
spec:
  group: helm.m.crossplane.io
  scope: Namespaced
  names: { kind: Release, plural: releases }
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
