apiVersion: v2
name: gitops-resync
description: Redeploys Fleet, Flux and Argo CD objects when the Secrets and ConfigMaps that they read change
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [gitops, fleet, flux, argocd, secrets]
