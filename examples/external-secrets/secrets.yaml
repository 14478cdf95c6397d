apiVersion: v1
kind: Namespace
metadata:
  name: web
---
# The fake provider stands for Vault or a cloud's secret manager.
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata:
  name: provider
  namespace: web
spec:
  provider:
    fake:
      data: [{ key: database-password, value: first }]
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: web-values
  namespace: web
spec:
  refreshInterval: 10s
  secretStoreRef: { kind: SecretStore, name: provider }
  data:
    - { secretKey: password, remoteRef: { key: database-password } }
  target:
    template:
      data:
        # toJson keeps any password valid YAML.
        values.yaml: 'password: {{ .password | toJson }}'
