import type { Adapter, Description, Evidence, KubeObject, OwnerKind, Reference, View } from '../adapter.ts';
import type { OwnerId } from '../api/keys.ts';
import { intact } from '../api/resource.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { reduceObject } from '../cache/objects.ts';
import { MOST_TOKENS } from '../helm/parse.ts';
import type { ApiResource } from '../kube/resources.ts';
import type { Clock } from '../runtime/clock.ts';
import { jsonEqual } from '../runtime/equal.ts';
import { NotSynced } from '../runtime/errors.ts';
import { CannotTell, type Finding, FINDINGS, orUnknown, unknown } from './finding.ts';
import { writeOf } from './last-write.ts';
import type { Reader, Readers, ReleaseName, StoredRelease } from './reader.ts';
import { compareRelease, deployedRelease } from './releases.ts';
import { judgeRun, type Run } from './runs.ts';

const MOST_ATTEMPTS = 4;

export interface VerifiedOwner extends Pick<Run, 'watchedFrom'> {
  id: OwnerId;
  type: { adapter: Adapter; kind: OwnerKind; informer: { api: ApiResource | undefined } };
  view: View;
  /** What its annotations add to the adapter's references. */
  declared: Reference[];
  status: ResyncStatus | undefined;
}

export interface VerifyOptions {
  readers: Readers;
  clock: Clock;
  /** A command can spend longer on one source than the controller. */
  limits: keyof typeof MOST_TOKENS;
}

/** What one look at an owner has found. It holds values, except in `finding`. */
export interface Inspection {
  finding: Finding;
  object?: KubeObject;
  description?: Description;
  evidence?: Evidence;
  release?: StoredRelease;
  /** The resourceVersion of each source that `finding` is about, by `sourceKey`. */
  versions?: Map<string, string>;
}

/** Is what the owner has deployed built from its sources as they are now? Stale needs two looks that agree. */
export async function verifyOwner(owner: VerifiedOwner, options: VerifyOptions): Promise<Inspection> {
  let last = await inspectOwner(owner, options);
  for (let attempt = 1; last.finding.verdict === 'Stale'; attempt++) {
    if (attempt === MOST_ATTEMPTS) {
      const message = 'It, its release or its sources kept changing while they were compared.';
      return { ...last, finding: unknown(FINDINGS.keepsChanging, message, 'Try again.') };
    }
    const before = last;
    last = await inspectOwner(owner, options, true);
    if (jsonEqual(essenceOf(before), essenceOf(last))) break;
  }
  return last;
}

function essenceOf({ finding, description, versions }: Inspection) {
  return [finding, description?.deployed, [...(versions ?? [])]];
}

/** One look. The owner, its release and its sources are read one after another, so a deploy in between looks Stale. */
export async function inspectOwner(
  owner: VerifiedOwner,
  { readers, clock, limits }: VerifyOptions,
  fresh = false,
): Promise<Inspection> {
  const seen: Omit<Inspection, 'finding'> = {};
  const finding = await orUnknown(async () => {
    const { object, description, evidence } = Object.assign(seen, await askAdapter(owner, readers));
    if (evidence?.type === 'none') return unknown(evidence.reason, evidence.message);
    if (evidence?.type === 'helm-release') {
      const storage = await readers.of(evidence.releaseIn);
      const release = (seen.release = await deployedRelease(evidence, storage));
      const sources = await readers.of(evidence.sourcesIn);
      const composing = { sources, home: readers.home, fresh, mostTokens: MOST_TOKENS[limits], clock };
      const compared = await compareRelease(evidence, release, composing);
      seen.versions = compared.versions;
      if (compared.finding.verdict !== 'Current' || owner.declared.length === 0) return compared.finding;
      const looked = await judgeRun(await lookupsOf(owner, evidence, release, storage), sources);
      return looked.finding.verdict === 'Current' ? compared.finding : looked.finding;
    }
    const run = {
      ...owner,
      references: [...description.references, ...owner.declared],
      startedAt: evidence?.startedAt,
      endedAt: evidence?.endedAt ?? evidence?.startedAt,
      reported: writeOf(object),
      appliedCounts: evidence !== undefined,
    };
    const { cluster } = description;
    const judged = await judgeRun(run, await readers.of(cluster && { name: cluster.name }));
    seen.versions = judged.versions;
    return judged.finding;
  });
  return { ...seen, finding };
}

/** A chart reads declared sources with `lookup`, which the values do not show, and only an upgrade repeats. */
async function lookupsOf(
  { declared, status, watchedFrom }: VerifiedOwner,
  name: ReleaseName,
  release: StoredRelease,
  storage: Reader,
): Promise<Run> {
  // A rollback applies a stored manifest again, and renders nothing.
  let origin: StoredRelease | undefined = release;
  while (origin?.rollbackTo !== undefined)
    origin = origin.rollbackTo < origin.revision ? await storage.release(name, origin.rollbackTo) : undefined;
  const isResynced = origin === release && status?.lastResync?.reason === 'Deployed';
  return {
    references: declared,
    status: status && { ...status, lastResync: isResynced ? status.lastResync : undefined },
    watchedFrom,
    startedAt: origin?.deployedAt,
    endedAt: origin?.stored.at,
    reported: (origin ?? release).stored,
    appliedCounts: false,
  };
}

async function askAdapter({ id, type, view }: VerifiedOwner, { home }: Readers) {
  const { kind, informer, adapter } = type;
  const object = informer.api && (await home.get(informer.api, id.namespace, id.name));
  if (!object) throw new CannotTell(FINDINGS.notRead, 'It no longer exists.');
  try {
    const owner = intact(reduceObject(kind, object.apiVersion, object, undefined, 0));
    return {
      object,
      description: kind.describe(owner, view),
      evidence: kind.evidence?.(object, owner, view),
    };
  } catch (error) {
    if (error instanceof NotSynced) throw error;
    // It has seen inline values, so its error is not passed on.
    throw new CannotTell(FINDINGS.noEvidence, `The ${adapter.name} adapter failed on it.`);
  }
}
