# The kinds of Argo Rollouts and the Secrets Store CSI driver, without their schemas.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: rollouts.argoproj.io }
spec:
  group: argoproj.io
  scope: Namespaced
  names: { kind: Rollout, plural: rollouts }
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
metadata: { name: secretproviderclasses.secrets-store.csi.x-k8s.io }
spec:
  group: secrets-store.csi.x-k8s.io
  scope: Namespaced
  names: { kind: SecretProviderClass, plural: secretproviderclasses }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: secretproviderclasspodstatuses.secrets-store.csi.x-k8s.io }
spec:
  group: secrets-store.csi.x-k8s.io
  scope: Namespaced
  names: { kind: SecretProviderClassPodStatus, plural: secretproviderclasspodstatuses }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
