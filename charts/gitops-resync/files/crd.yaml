apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resyncs.gitops-resync.io
spec:
  group: gitops-resync.io
  scope: Namespaced
  names:
    kind: Resync
    listKind: ResyncList
    plural: resyncs
    singular: resync
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Kind
          type: string
          jsonPath: .spec.owner.kind
        - name: Owner
          type: string
          jsonPath: .spec.owner.name
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: Source
          type: string
          jsonPath: .status.lastChange.source
        - name: Changed
          type: date
          jsonPath: .status.lastChange.at
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: The record that gitops-resync keeps for one owner. Only the
            controller writes it.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - owner
              properties:
                owner:
                  type: object
                  description: The object that reads Secrets or ConfigMaps.
                  required:
                    - apiVersion
                    - kind
                    - name
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
            status:
              type: object
              description: What was last delivered to the owner, and what is under way.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                phase:
                  type: string
                  description: Where the last change stands.
                  enum:
                    - Current
                    - Pending
                    - Resyncing
                    - Blocked
                    - Failed
                reason:
                  type: string
                  description: Why, in one word.
                message:
                  type: string
                  description: Why, and what to do about it.
                conditions:
                  type: array
                  items:
                    type: object
                    description: Ready is True in phase Current. Verified is True if its release had
                      the values of its sources.
                    x-kubernetes-preserve-unknown-fields: true
                references:
                  type: array
                  items:
                    type: object
                    description: A consumed part of a source, with its keyed digest.
                    x-kubernetes-preserve-unknown-fields: true
                request:
                  type: object
                  description: The change that is not yet delivered.
                  x-kubernetes-preserve-unknown-fields: true
                lastChange:
                  type: object
                  description: The source that changed last.
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    source:
                      type: string
                    at:
                      type: string
                      format: date-time
                lastResync:
                  type: object
                  description: How the last finished resync ended.
                  x-kubernetes-preserve-unknown-fields: true
                history:
                  type: array
                  items:
                    type: string
                    description: 'One of the last ten changes, newest first: time, cause, keys,
                      field manager, outcome, seconds and revision.'
