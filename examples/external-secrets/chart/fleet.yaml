defaultNamespace: web
helm:
  releaseName: web
  valuesFrom:
    - secretKeyRef: { name: web-values }
