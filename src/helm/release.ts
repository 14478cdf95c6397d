import { gunzipSync } from 'node:zlib';
import { z } from 'zod';
import { isValues, Unsure, type Values } from './values.ts';

/** A stored release has at most 1 MiB. Real charts unpack to about ten times their size. */
const LARGEST_UNPACKED = 32 * 2 ** 20;

/** Each takes some tens of bytes once parsed, and three as text. No values that can be compared have this many. */
const MOST_NODES = 250_000;
const [QUOTE, BACKSLASH, COMMA, BRACE, BRACKET] = Buffer.from('"\\,{[');
const FAILED = /^(Upgrade|Release|Rollback) ".*" failed/;

const releaseSchema = z.object({
  version: z.number(),
  namespace: z.string().default(''),
  info: z.object({
    status: z.string(),
    description: z.string().default(''),
    first_deployed: z.string().default(''),
    last_deployed: z.string().default(''),
  }),
  chart: z
    .object({
      metadata: z
        .object({
          annotations: z.record(z.string(), z.string()).nullish(),
          dependencies: z.array(z.unknown()).nullish(),
        })
        .nullish(),
      templates: z.array(z.object({ data: z.string().nullish() })).nullish(),
    })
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
  /** The same for the release's first revision. */
  firstDeployedAt: number;
  /** Its deploy ended well, whether or not a later one has superseded it. */
  succeeded: boolean;
  /** The revision that it repeats, if it is a rollback. */
  rollbackTo: number | undefined;
  chartAnnotations: Record<string, string>;
  /** Helm does not store the templates of subcharts. */
  hasSubcharts: boolean;
  /** The text of the chart's templates. Undefined if it stores none. */
  templates(): string | undefined;
  /** The values that were supplied, without the chart's defaults. */
  config: Values;
  /** Its own, and then those of its hooks. */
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
  const { version, namespace, info, chart, config, manifest, hooks } = unpack(stored);
  const templates = chart?.templates ?? [];
  // The description is not kept, as that of a failure can quote values.
  const rollbackTo = /^Rollback to (\d+)/.exec(info.description)?.[1];
  return {
    revision: version,
    namespace,
    status: info.status,
    deployedAt: Date.parse(info.last_deployed),
    firstDeployedAt: Date.parse(info.first_deployed),
    succeeded: ['deployed', 'superseded'].includes(info.status) && !FAILED.test(info.description),
    rollbackTo: rollbackTo === undefined ? undefined : Number(rollbackTo),
    chartAnnotations: chart?.metadata?.annotations ?? {},
    hasSubcharts: Boolean(chart?.metadata?.dependencies?.length),
    templates: () =>
      templates.length > 0
        ? templates.map(({ data }) => Buffer.from(data ?? '', 'base64').toString()).join('\n')
        : undefined,
    config: config ?? {},
    manifests: [manifest, ...(hooks ?? []).map((hook) => hook.manifest)],
  };
}

function unpack(stored: string): z.infer<typeof releaseSchema> {
  const packed = Buffer.from(Buffer.from(stored, 'base64').toString('latin1'), 'base64');
  try {
    const json = gunzipSync(packed, { maxOutputLength: LARGEST_UNPACKED, chunkSize: 256 * 1024 });
    if (countNodes(json) <= MOST_NODES) return releaseSchema.parse(JSON.parse(json.toString()));
  } catch {
    throw new Unsure(`is not in Helm's format, or unpacks to more than ${LARGEST_UNPACKED / 2 ** 20} MiB`);
  }
  throw new Unsure(`has more than ${MOST_NODES.toLocaleString('en')} values, maps and lists`);
}

/** About how many values `JSON.parse` would make. It has no limit of its own. */
function countNodes(json: Buffer): number {
  let count = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) at = endOfString(json, at);
    else if (byte === COMMA || byte === BRACE || byte === BRACKET) count++;
  }
  return count;
}

/** Most of a release is in long strings. A quote after an odd number of backslashes ends none. */
function endOfString(json: Buffer, start: number): number {
  for (let end = json.indexOf('"', start + 1); end >= 0; end = json.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (json[end - 1 - backslashes] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return json.length;
}
