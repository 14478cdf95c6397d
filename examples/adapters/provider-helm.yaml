# Reconciles a Release of Crossplane's provider-helm (v1.4.0 or later) when its values change.
#
#   gitops-resync run --config provider-helm.yaml
#
# Needs get, list, watch and patch on releases.helm.crossplane.io, in a ClusterRole,
# and on releases.helm.m.crossplane.io.
customAdapters:
  - name: provider-helm
    group: helm.crossplane.io
    kind: Release
    versions: [v1beta1]
    references:
      - each: $.spec.forProvider.valuesFrom[*].secretKeyRef
        kind: Secret
        namespace: '@.namespace'
        name: '@.name'
        key: '@.key'
        defaultKey: values.yaml
        optional: '@.optional'
      - each: $.spec.forProvider.valuesFrom[*].configMapKeyRef
        kind: ConfigMap
        namespace: '@.namespace'
        name: '@.name'
        key: '@.key'
        defaultKey: values.yaml
        optional: '@.optional'
      - each: $.spec.forProvider.set[*].valueFrom.secretKeyRef
        kind: Secret
        namespace: '@.namespace'
        name: '@.name'
        key: '@.key'
        defaultKey: value
        optional: '@.optional'
      - each: $.spec.forProvider.set[*].valueFrom.configMapKeyRef
        kind: ConfigMap
        namespace: '@.namespace'
        name: '@.name'
        key: '@.key'
        defaultKey: value
        optional: '@.optional'
      - each: $.spec.forProvider.patchesFrom[*].secretKeyRef
        kind: Secret
        namespace: '@.namespace'
        name: '@.name'
        key: '@.key'
        defaultKey: patch.yaml
        optional: '@.optional'
      - each: $.spec.forProvider.patchesFrom[*].configMapKeyRef
        kind: ConfigMap
        namespace: '@.namespace'
        name: '@.name'
        key: '@.key'
        defaultKey: patch.yaml
        optional: '@.optional'
    trigger:
      annotation: crossplane.io/reconcile-requested-at
    confirm:
      handled: $.status.lastHandledReconcileAt
      # Not Ready: the pass that upgrades the release leaves that False until the next poll.
      condition: Synced
    suspended: $.metadata.annotations['crossplane.io/paused']

  # The namespaced Release reads its sources in its own namespace.
  - name: provider-helm-namespaced
    group: helm.m.crossplane.io
    kind: Release
    versions: [v1beta1]
    references:
      - each: $.spec.forProvider.valuesFrom[*].secretKeyRef
        kind: Secret
        name: '@.name'
        key: '@.key'
        defaultKey: values.yaml
        optional: '@.optional'
      - each: $.spec.forProvider.valuesFrom[*].configMapKeyRef
        kind: ConfigMap
        name: '@.name'
        key: '@.key'
        defaultKey: values.yaml
        optional: '@.optional'
      - each: $.spec.forProvider.set[*].valueFrom.secretKeyRef
        kind: Secret
        name: '@.name'
        key: '@.key'
        defaultKey: value
        optional: '@.optional'
      - each: $.spec.forProvider.set[*].valueFrom.configMapKeyRef
        kind: ConfigMap
        name: '@.name'
        key: '@.key'
        defaultKey: value
        optional: '@.optional'
      - each: $.spec.forProvider.patchesFrom[*].secretKeyRef
        kind: Secret
        name: '@.name'
        key: '@.key'
        defaultKey: patch.yaml
        optional: '@.optional'
      - each: $.spec.forProvider.patchesFrom[*].configMapKeyRef
        kind: ConfigMap
        name: '@.name'
        key: '@.key'
        defaultKey: patch.yaml
        optional: '@.optional'
    trigger:
      annotation: crossplane.io/reconcile-requested-at
    confirm:
      handled: $.status.lastHandledReconcileAt
      condition: Synced
    suspended: $.metadata.annotations['crossplane.io/paused']
