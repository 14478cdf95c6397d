import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import { isValues, Unsure, type Values } from './values.ts';

/** A stored release has at most 1 MiB. Real charts unpack to about ten times their size. */
const LARGEST_UNPACKED = 32 * 2 ** 20;

const releaseSchema = z.object({
  version: z.number(),
  namespace: z.string().default(''),
  info: z.object({ status: z.string(), last_deployed: z.string().default('') }),
  chart: z
    .object({ metadata: z.object({ annotations: z.record(z.string(), z.string()).nullish() }).nullish() })
    .nullish(),
  config: z.custom<Values>(isValues).nullish(),
  manifest: z.string().default(''),
  hooks: z.array(z.object({ manifest: z.string().default('') })).nullish(),
});

/** One revision of a Helm release. It holds values: keep it no longer than it is compared. */
export interface Release {
  revision: number;
  /** Where objects without a namespace go. */
  namespace: string;
  status: string;
  /** When its deploy began, by the tool's clock. NaN if it does not say. */
  deployedAt: number;
  chartAnnotations: Record<string, string>;
  /** The values that were supplied, without the chart's defaults. */
  config: Values;
  /** Those of its hooks too. */
  manifests: string[];
}

export function releaseSecretName(release: string, revision: number): string {
  return `sh.helm.release.v1.${release}.v${revision}`;
}

export function parseReleaseSecretName(name: string): { release: string; revision: number } | undefined {
  const [, release, revision] = /^sh\.helm\.release\.v1\.(.+)\.v(\d+)$/.exec(name) ?? [];
  return release ? { release, revision: Number(revision) } : undefined;
}

/** `stored` is the Secret's key `release`, as the API sends it. */
export function decodeRelease(stored: string): Release {
  const packed = Buffer.from(Buffer.from(stored, 'base64').toString('latin1'), 'base64');
  let release: z.infer<typeof releaseSchema>;
  try {
    const json = gunzipSync(packed, {
      maxOutputLength: LARGEST_UNPACKED,
      chunkSize: 256 * 1024,
    });
    release = releaseSchema.parse(JSON.parse(json.toString()));
  } catch {
    throw new Unsure(`is not in Helm's format, or unpacks to more than ${LARGEST_UNPACKED / 2 ** 20} MiB`);
  }
  return {
    revision: release.version,
    namespace: release.namespace,
    status: release.info.status,
    deployedAt: Date.parse(release.info.last_deployed),
    chartAnnotations: release.chart?.metadata?.annotations ?? {},
    config: release.config ?? {},
    manifests: [release.manifest, ...(release.hooks ?? []).map(({ manifest }) => manifest)],
  };
}
