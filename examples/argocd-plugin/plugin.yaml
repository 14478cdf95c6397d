# Renders the Helm chart at the Application's path with the values in one Secret of namespace argocd.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-secret-values
spec:
  generate:
    command: [sh, -euc]
    args:
      - |
        # Read first: in a pipe, a failed read would render the chart's defaults.
        values=$(kubectl get secret --namespace argocd --output 'go-template={{index .data "values.yaml" | base64decode}}' -- "$ARGOCD_ENV_VALUES_SECRET")
        printf '%s\n' "$values" | helm template --namespace "$ARGOCD_APP_NAMESPACE" --values - -- "${ARGOCD_APP_NAME#*_}" .
