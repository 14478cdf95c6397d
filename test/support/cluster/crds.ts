import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { eventually } from '../eventually.ts';
import type { Api, Manifest } from './api.ts';

export function parseManifests(yaml: string): Manifest[] {
  return parseAllDocuments(yaml)
    .map((document) => document.toJS())
    .filter(Boolean);
}

/** Parses only the files that mention the group, as the real CRDs run to megabytes. */
function readFolder(folder: string, group: string) {
  return readdirSync(folder)
    .filter((file) => /\.ya?ml$/.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8'))
    .filter((yaml) => yaml.includes(group))
    .flatMap(parseManifests)
    .filter((crd) => crd.spec?.group.endsWith(group));
}

/**
 * The CRDs in crds/, or in a folder of it (`old`), whose group ends with `group`. One of the same
 * name in the same place under UPSTREAM_CRDS takes its place, unless `own` is set.
 */
export function toolCrds({ subfolder = '', group = '', own = false } = {}) {
  const { UPSTREAM_CRDS } = process.env;
  const swap = !own && UPSTREAM_CRDS && (!subfolder || existsSync(join(UPSTREAM_CRDS, subfolder)));
  const upstream = swap ? readFolder(join(UPSTREAM_CRDS, subfolder), group) : [];
  return readFolder(join(import.meta.dirname, 'crds', subfolder), group).map(
    (ours) => upstream.find((crd) => crd.metadata.name === ours.metadata.name) ?? ours,
  );
}

export const fluxCrds = () => toolCrds({ group: 'fluxcd.io' });

/** Resolves when their objects can be listed. */
export async function installCrds(api: Api, crds: Manifest[]) {
  await Promise.all(
    crds.map(async (crd) => {
      await api.apply(crd);
      const { group, names, versions } = crd.spec;
      const version = versions.find((each: { served: boolean }) => each.served).name;
      await eventually(() => api.list({ apiVersion: `${group}/${version}`, kind: names.kind }));
    }),
  );
}
