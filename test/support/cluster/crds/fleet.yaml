# Fleet's kinds, without their schemas.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: gitrepos.fleet.cattle.io }
spec:
  group: fleet.cattle.io
  scope: Namespaced
  names: { kind: GitRepo, plural: gitrepos }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: helmops.fleet.cattle.io }
spec:
  group: fleet.cattle.io
  scope: Namespaced
  names: { kind: HelmOp, plural: helmops }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: bundles.fleet.cattle.io }
spec:
  group: fleet.cattle.io
  scope: Namespaced
  names: { kind: Bundle, plural: bundles }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: bundledeployments.fleet.cattle.io }
spec:
  group: fleet.cattle.io
  scope: Namespaced
  names: { kind: BundleDeployment, plural: bundledeployments }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: clusters.fleet.cattle.io }
spec:
  group: fleet.cattle.io
  scope: Namespaced
  names: { kind: Cluster, plural: clusters }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: clustergroups.fleet.cattle.io }
spec:
  group: fleet.cattle.io
  scope: Namespaced
  names: { kind: ClusterGroup, plural: clustergroups }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
