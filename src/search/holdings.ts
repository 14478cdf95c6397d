// Where in one object a value is.
import type { KubeObject, SourceKind } from '../adapter.ts';
import { bytesOf, keysOf, type Payload } from '../api/digest.ts';
import { decodeRelease } from '../helm/release.ts';
import { type Needle, needlesIn } from './forms.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export interface Holding {
  needle: Needle;
  /** A key of a source. Absent for any other part of an object. */
  key?: string;
  /** It is only in kubectl's note of what was last applied, which nothing runs on. */
  lastApplied?: boolean;
}

function holdingsInText(text: string, needles: readonly Needle[]): Holding[] {
  return [...needlesIn(Buffer.from(text), needles)].map((needle) => ({ needle }));
}

function holdingsInMetadata({ metadata }: KubeObject, needles: readonly Needle[]): Holding[] {
  if (!metadata.annotations && !metadata.labels) return [];
  const { [LAST_APPLIED]: applied = '', ...annotations } = metadata.annotations ?? {};
  return [
    ...holdingsInText(Object.values({ ...metadata.labels, ...annotations }).join('\n'), needles),
    ...holdingsInText(applied, needles).map((holding) => ({ ...holding, lastApplied: true })),
  ];
}

export function holdingsInSource(
  kind: SourceKind,
  object: KubeObject & Payload,
  needles: readonly Needle[],
): Holding[] {
  const inData = keysOf(object).flatMap((key) =>
    [...needlesIn(bytesOf({ kind }, object, key) ?? Buffer.alloc(0), needles)].map((needle) => ({
      needle,
      key,
    })),
  );
  return [...inData, ...holdingsInMetadata(object, needles)];
}

/** Its status is left out, as tools quote earlier specs there. */
export function holdingsInSpec(
  object: KubeObject & { spec?: unknown },
  needles: readonly Needle[],
): Holding[] {
  return [
    ...holdingsInText(JSON.stringify(object.spec ?? {}), needles),
    ...holdingsInMetadata(object, needles),
  ];
}

/** Its values and what it has rendered. Throws `Unsure`. */
export function holdingsInRelease(
  kind: SourceKind,
  { data }: Payload,
  needles: readonly Needle[],
): Holding[] {
  const stored = data?.release ?? '';
  const { config, manifests } = decodeRelease(kind === 'Secret' ? stored : btoa(stored));
  return holdingsInText([JSON.stringify(config), ...manifests].join('\n'), needles);
}
