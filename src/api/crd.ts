import { GROUP, PHASES } from './resync.ts';

const text = (description: string) => ({ type: 'string', description });
/** Open, so that a newer controller loses nothing under an older CRD. */
const open = (description: string) => ({
  type: 'object',
  description,
  'x-kubernetes-preserve-unknown-fields': true,
});
const column = (name: string, jsonPath: string, type = 'string') => ({ name, type, jsonPath });

const spec = {
  type: 'object',
  required: ['owner'],
  properties: {
    owner: {
      type: 'object',
      description: 'The object that reads Secrets or ConfigMaps.',
      required: ['apiVersion', 'kind', 'name'],
      properties: { apiVersion: { type: 'string' }, kind: { type: 'string' }, name: { type: 'string' } },
    },
  },
};

const status = {
  ...open('What was last delivered to the owner, and what is under way.'),
  properties: {
    phase: { ...text('Where the last change stands.'), enum: [...PHASES] },
    reason: text('Why, in one word.'),
    message: text('Why, and what to do about it.'),
    conditions: {
      type: 'array',
      items: open(
        'Ready is True in phase Current. Verified is True if its release had the values of its sources.',
      ),
    },
    references: { type: 'array', items: open('A consumed part of a source, with its keyed digest.') },
    request: open('The change that is not yet delivered.'),
    lastChange: {
      ...open('The source that changed last.'),
      properties: { source: { type: 'string' }, at: { type: 'string', format: 'date-time' } },
    },
    lastResync: open('How the last finished resync ended.'),
    history: {
      type: 'array',
      items: text(
        'One of the last ten changes, newest first: time, cause, keys, field manager, outcome, seconds and revision.',
      ),
    },
  },
};

/** It has no status subresource, so that every transition is one write. */
export const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `resyncs.${GROUP}` },
  spec: {
    group: GROUP,
    scope: 'Namespaced',
    names: { kind: 'Resync', listKind: 'ResyncList', plural: 'resyncs', singular: 'resync' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        additionalPrinterColumns: [
          column('Kind', '.spec.owner.kind'),
          column('Owner', '.spec.owner.name'),
          column('Phase', '.status.phase'),
          column('Reason', '.status.reason'),
          column('Source', '.status.lastChange.source'),
          column('Changed', '.status.lastChange.at', 'date'),
          { ...column('Message', '.status.message'), priority: 1 },
        ],
        schema: {
          openAPIV3Schema: {
            type: 'object',
            description: 'The record that gitops-resync keeps for one owner. Only the controller writes it.',
            required: ['spec'],
            properties: { spec, status },
          },
        },
      },
    ],
  },
};
