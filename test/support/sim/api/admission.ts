// What the API server makes of an object that is written: its UID, its generation and its status.
import { isDeepStrictEqual } from 'node:util';
import type { Manifest } from '../../cluster/api.ts';
import type { ServedKind } from './served-kinds.ts';
import { StatusError } from './status-error.ts';

const LABEL_VALUE = /^([a-z0-9]([\w.-]{0,61}[a-z0-9])?)?$/i;

/** Labels are all that is validated: the stand-in for Argo CD fails a sync with a bad one. */
function tidy(object: Manifest): Manifest {
  const metadata = { ...object.metadata };
  if (Object.values<string>(metadata.labels ?? {}).some((value) => !LABEL_VALUE.test(value))) {
    throw new StatusError(422, `${object.kind} "${metadata.name}" is invalid: metadata.labels`);
  }
  for (const field of ['labels', 'annotations'])
    if (Object.keys(metadata[field] ?? {}).length === 0) delete metadata[field];
  // It tracks no managers, but keeps those that a writer names.
  if (!metadata.managedFields?.[0]?.manager) delete metadata.managedFields;
  return { ...object, metadata };
}

function withStatus({ status: _, ...object }: Manifest, status: unknown) {
  return (status === undefined ? object : { ...object, status }) as Manifest;
}

export function admitNew(kind: ServedKind, object: Manifest, uid: string): Manifest {
  const name = object.metadata.name ?? object.metadata.generateName + uid;
  const metadata = { ...object.metadata, name, uid, ...(kind.hasGeneration && { generation: 1 }) };
  const admitted = tidy({ ...object, apiVersion: kind.apiVersion, kind: kind.kind, metadata });
  return kind.hasStatus ? withStatus(admitted, undefined) : admitted;
}

/** Gives `current` itself if the write changes nothing. */
export function admitUpdate(kind: ServedKind, current: Manifest, wanted: Manifest, subresource?: string) {
  const { uid, name, namespace, generation, resourceVersion } = current.metadata;
  if ((wanted.metadata.resourceVersion ?? resourceVersion) !== resourceVersion) {
    throw new StatusError(
      409,
      `Operation cannot be fulfilled on "${name}": the object has been modified`,
      name,
    );
  }
  const metadata = {
    ...wanted.metadata,
    uid,
    resourceVersion,
    ...(namespace && { namespace }),
    ...(generation && { generation }),
  };
  let next = tidy({ ...wanted, apiVersion: kind.apiVersion, kind: kind.kind, metadata });
  if (subresource) next = withStatus(current, wanted.status);
  else if (kind.hasStatus) next = withStatus(next, current.status);
  if (isDeepStrictEqual(next, current)) return current;
  // A Deployment's annotations are copied to its ReplicaSets, so they count as its spec.
  const specOf = ({ metadata, ...rest }: Manifest) => [
    rest,
    kind.kind === 'Deployment' && metadata.annotations,
  ];
  if (!generation || subresource || isDeepStrictEqual(specOf(next), specOf(current))) return next;
  return { ...next, metadata: { ...next.metadata, generation: generation + 1 } };
}
