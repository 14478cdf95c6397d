# A strategic merge patch for Deployment argocd-repo-server. Only the sidecar gets an API token.
spec:
  template:
    spec:
      containers:
        - name: helm-secret-values
          # Any image with sh, helm and kubectl.
          image: alpine/k8s:1.31.1
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            - { name: HOME, value: /tmp }
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: var-files, mountPath: /var/run/argocd }
            - { name: plugins, mountPath: /home/argocd/cmp-server/plugins }
            - { name: helm-secret-values, mountPath: /home/argocd/cmp-server/config }
            - { name: helm-secret-values-tmp, mountPath: /tmp }
            - { name: helm-secret-values-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount }
      volumes:
        - name: helm-secret-values
          configMap: { name: helm-secret-values }
        - name: helm-secret-values-tmp
          emptyDir: {}
        - name: helm-secret-values-token
          projected:
            sources:
              - serviceAccountToken: { path: token }
              - configMap: { name: kube-root-ca.crt }
