import type { SourceKind } from './objects.ts';

interface Selector {
  name?: string;
  key?: string;
  optional?: boolean;
  items?: { key: string; path: string }[];
}

interface Mount {
  name: string;
  subPath?: string;
  subPathExpr?: string;
}

interface Handler {
  exec?: { command?: string[] };
  httpGet?: { httpHeaders?: { name?: string; value?: string }[] };
}

export interface PodContainer {
  name?: string;
  image?: string;
  command?: string[];
  args?: string[];
  env?: {
    name?: string;
    value?: string;
    valueFrom?: { secretKeyRef?: Selector; configMapKeyRef?: Selector };
  }[];
  envFrom?: { secretRef?: Selector; configMapRef?: Selector }[];
  volumeMounts?: Mount[];
  livenessProbe?: Handler;
  readinessProbe?: Handler;
  startupProbe?: Handler;
  lifecycle?: { postStart?: Handler; preStop?: Handler };
}

interface Volume {
  name: string;
  secret?: Selector & { secretName?: string };
  configMap?: Selector;
  projected?: { sources?: { secret?: Selector; configMap?: Selector }[] };
  csi?: { driver?: string; volumeAttributes?: Record<string, string> };
  persistentVolumeClaim?: { claimName?: string };
}

export interface PodTemplate {
  metadata?: { annotations?: Record<string, string>; labels?: Record<string, string> };
  spec?: {
    containers?: PodContainer[];
    initContainers?: PodContainer[];
    ephemeralContainers?: PodContainer[];
    volumes?: Volume[];
    imagePullSecrets?: { name?: string }[];
  };
}

/** The part of a source that a pod can see. */
export interface SourceUse {
  kind: SourceKind;
  name: string;
  key?: string;
  binary?: true;
  /** The pod starts without the source. */
  optional?: true;
  /** The pod starts without the key, as long as the source exists. */
  keyOptional?: true;
}

const SECRETS_STORE_DRIVER = 'secrets-store.csi.k8s.io';

/** Everything that the containers read, each part once. */
export function usesOf(template: PodTemplate): SourceUse[] {
  const uses = [
    ...containersOf(template).flatMap(environmentUses),
    ...mountsOf(template).flatMap(({ volume, mount }) => volumeUses(volume, mount)),
  ];
  return [...new Map(uses.map((use) => [JSON.stringify(use), use])).values()];
}

/** What one container of a pod reads, and how. Only a `volume` is kept up to date while it runs. */
export function containerUses(
  spec: PodTemplate['spec'],
  container: PodContainer,
): (SourceUse & { via: 'env' | 'subPath' | 'volume' })[] {
  const mounts = mountsOf({ spec: { volumes: spec?.volumes, containers: [container] } });
  return [
    ...environmentUses(container).map((use) => ({ ...use, via: 'env' as const })),
    ...mounts.flatMap(({ volume, mount }) =>
      volumeUses(volume, mount).map((use) => ({
        ...use,
        via: mount.subPath || mount.subPathExpr ? ('subPath' as const) : ('volume' as const),
      })),
    ),
  ];
}

/** The Secrets that a volume's driver signs in with, in a pod or in a PersistentVolume. */
export function driverSecretsOf(volume: object): { name: string; namespace?: string }[] {
  const drivers = Object.entries(volume as Record<string, unknown>).flatMap(([type, driver]) =>
    type !== 'secret' && typeof driver === 'object' && driver ? [driver as Record<string, unknown>] : [],
  );
  return drivers.flatMap(({ secretName, secretNamespace, ...fields }) => {
    // CSI has five such fields, and the older drivers one.
    const references = Object.entries(fields).flatMap(([field, value]) =>
      /secretRef$/i.test(field) ? value : [],
    );
    return (
      [...references, { name: secretName, namespace: secretNamespace }] as (Selector & {
        namespace?: string;
      })[]
    )
      .filter((reference) => reference?.name)
      .map(({ name = '', namespace }) => ({ name, namespace }));
  });
}

/** The Secrets that a pod names and that no container sees. */
export function credentialUses(spec: PodTemplate['spec']): (SourceUse & { via: 'mount' | 'pull' })[] {
  const mounts = (spec?.volumes ?? []).flatMap(driverSecretsOf);
  return [
    ...mounts.map(({ name }) => ({ kind: 'Secret', name, via: 'mount' }) as const),
    ...(spec?.imagePullSecrets ?? []).map(
      ({ name = '' }) => ({ kind: 'Secret', name, via: 'pull' }) as const,
    ),
  ];
}

/** The SecretProviderClasses that the containers mount. */
export function providerClassesOf(template: PodTemplate): string[] {
  const names = mountsOf(template).flatMap(({ volume: { csi } }) =>
    csi?.driver === SECRETS_STORE_DRIVER ? (csi.volumeAttributes?.secretProviderClass ?? []) : [],
  );
  return [...new Set(names)];
}

function containersOf({ spec }: PodTemplate): PodContainer[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
}

function mountsOf(template: PodTemplate): { volume: Volume; mount: Mount }[] {
  const volumes = new Map(template.spec?.volumes?.map((volume) => [volume.name, volume]));
  return containersOf(template)
    .flatMap((container) => container.volumeMounts ?? [])
    .flatMap((mount) => {
      const volume = volumes.get(mount.name);
      return volume ? [{ volume, mount }] : [];
    });
}

function environmentUses({ env = [], envFrom = [] }: PodContainer): SourceUse[] {
  return [
    ...env.flatMap(({ valueFrom }) => [
      ...selected('Secret', valueFrom?.secretKeyRef),
      ...selected('ConfigMap', valueFrom?.configMapKeyRef),
    ]),
    ...envFrom.flatMap(({ secretRef, configMapRef }) => [
      ...selected('Secret', secretRef),
      ...selected('ConfigMap', configMapRef),
    ]),
  ];
}

function selected(kind: SourceKind, selector: Selector | undefined): SourceUse[] {
  if (!selector?.name) return [];
  const { name, key, optional } = selector;
  return [{ kind, name, ...(key && { key }), ...(optional && { optional }) }];
}

function volumeUses({ secret, configMap, projected }: Volume, mount: Mount): SourceUse[] {
  const sources = projected?.sources ?? [
    { secret: secret && { ...secret, name: secret.secretName }, configMap },
  ];
  const subPath = segments(mount.subPath ?? '');
  // `..data` is the kubelet's own link to the volume's root.
  if (subPath[0] === '..data') subPath.shift();
  return sources.flatMap((source) => [
    ...visibleFiles('Secret', source.secret, subPath),
    ...visibleFiles('ConfigMap', source.configMap, subPath).map((use): SourceUse => ({
      ...use,
      binary: true,
    })),
  ]);
}

function visibleFiles(kind: SourceKind, selector: Selector | undefined, subPath: string[]): SourceUse[] {
  const [source] = selected(kind, selector);
  if (!source) return [];
  if (selector?.items?.length) {
    return selector.items
      .filter(({ path }) => startsWith(segments(path), subPath))
      .map(({ key }) => ({ ...source, key }));
  }
  const [key] = subPath;
  return [key ? { ...source, key, keyOptional: true } : source];
}

function segments(path: string): string[] {
  return path.split('/').filter((segment) => segment !== '' && segment !== '.');
}

function startsWith(path: string[], prefix: string[]): boolean {
  return prefix.every((segment, index) => path[index] === segment);
}
