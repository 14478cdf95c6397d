apiVersion: v2
name: gitops-resync
description: Redeploys Fleet, Flux and Argo CD objects when the Secrets and ConfigMaps that they read change
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [gitops, fleet, flux, argocd, secrets]
