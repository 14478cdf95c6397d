// Helm's release Secrets, as the stand-ins write them.
import { gzipSync } from 'node:zlib';
import { stringify } from 'yaml';
import { type Api, type Manifest, ref } from '../cluster/api.ts';
import { SECRET, secret } from '../cluster/objects.ts';
import { now } from '../time.ts';

/** As many as Fleet keeps. */
const KEPT = 2;

export interface StoredRelease {
  namespace: string;
  name: string;
  revision: number;
  values: object;
  status?: string;
  chartAnnotations?: Record<string, string>;
  /** What it has rendered. */
  objects?: object[];
  /** Stands for the chart's templates. */
  padding?: string;
}

const secretName = (name: string, revision: number) => `sh.helm.release.v1.${name}.v${revision}`;

export function releaseSecret(release: StoredRelease): Manifest {
  const { namespace, name, revision, values, status = 'deployed', objects = [] } = release;
  const stored = {
    ...{ name, namespace, version: revision, config: values },
    info: { status, last_deployed: new Date(now()).toISOString() },
    chart: { metadata: { annotations: release.chartAnnotations }, templates: [{ data: release.padding }] },
    manifest: objects.map((object) => `---\n${stringify(object, { aliasDuplicateObjects: false })}`).join(''),
  };
  const data = { release: gzipSync(JSON.stringify(stored)).toString('base64') };
  const manifest = secret(namespace, secretName(name, revision), data);
  const labels = { owner: 'helm', name: name.slice(0, 53), version: String(revision), status };
  return { ...manifest, metadata: { ...manifest.metadata, labels }, type: 'helm.sh/release.v1' };
}

/** A namespace that does not exist gets nothing, as a stand-in creates none. */
export async function storeRelease(api: Api, release: StoredRelease) {
  const { namespace, name, revision } = release;
  const unlessMissing = (error: { status?: number }) => {
    if (error.status !== 404) throw error;
  };
  await api.apply(releaseSecret(release)).catch(unlessMissing);
  if (revision > KEPT) await api.delete(ref(SECRET, namespace, secretName(name, revision - KEPT)));
}
