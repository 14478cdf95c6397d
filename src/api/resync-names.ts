// The record's names. They are apart from its schema, so that help and completion load no library.
import type { ApiResource } from '../kube/resources.ts';

export const GROUP = 'gitops-resync.io';
export const RESYNCS: ApiResource = { apiVersion: `${GROUP}/v1alpha1`, plural: 'resyncs', namespaced: true };
export const RESYNC_KIND = { group: GROUP, kind: 'Resync', versions: ['v1alpha1'] };
/** On a record: any new value asks for a resync. */
export const TRIGGER_ANNOTATION = `${GROUP}/trigger`;
/** On a record: lets the content that it names past the gates of its policy. */
export const APPROVE_ANNOTATION = `${GROUP}/approve`;
export const PHASES = ['Current', 'Pending', 'Resyncing', 'Blocked', 'Failed'] as const;
