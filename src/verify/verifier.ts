import type { Description, Evidence, KubeObject, Reference, View } from '../adapter.ts';
import type { OwnerId } from '../api/keys.ts';
import { intact } from '../api/resource.ts';
import type { ResyncStatus } from '../api/resync.ts';
import { type OwnerType, reduceObject } from '../cache/objects.ts';
import { MOST_TOKENS } from '../helm/parse.ts';
import type { Release } from '../helm/release.ts';
import type { Clock } from '../runtime/clock.ts';
import { jsonEqual } from '../runtime/equal.ts';
import { NotSynced } from '../runtime/errors.ts';
import { CannotTell, type Finding, FINDINGS, orUnknown } from './finding.ts';
import type { Readers } from './reader.ts';
import { compareRelease, deployedRelease } from './releases.ts';
import { judgeRun, type Run } from './runs.ts';

const MOST_ATTEMPTS = 4;

export interface Subject {
  id: OwnerId;
  type: OwnerType;
  view: View;
  /** What its annotations add to the adapter's references. */
  declared: Reference[];
  status: ResyncStatus | undefined;
}

export interface Means {
  readers: Readers;
  clock: Clock;
  /** A command can spend longer on one source than the controller. */
  limits: keyof typeof MOST_TOKENS;
}

/** What one look at an owner has found. It holds values, except in `finding`. */
export interface Look {
  finding: Finding;
  description?: Description;
  evidence?: Evidence;
  release?: Release;
  /** The resourceVersion of each source that `finding` is about, by `sourceKey`. */
  versions?: Map<string, string>;
}

/** Is what the owner has deployed built from its sources as they are now? */
export async function verifyOwner(subject: Subject, means: Means): Promise<Look> {
  let last = await lookAt(subject, means, false);
  // The owner, its release and its sources are read one after another. Stale needs two looks that agree.
  for (let attempt = 1; last.finding.verdict === 'Stale'; attempt++) {
    if (attempt === MOST_ATTEMPTS) {
      const message = 'It, its release or its sources kept changing while they were compared.';
      return {
        ...last,
        finding: { verdict: 'Unknown', reason: FINDINGS.keepsChanging, message, remedy: 'Try again.' },
      };
    }
    const before = last;
    last = await lookAt(subject, means, true);
    if (jsonEqual(essenceOf(before), essenceOf(last))) break;
  }
  return last;
}

function essenceOf({ finding, description, versions }: Look) {
  return [finding, description?.deployed, [...(versions ?? [])]];
}

async function lookAt(subject: Subject, { readers, clock, limits }: Means, fresh: boolean): Promise<Look> {
  const look: Omit<Look, 'finding'> = {};
  const finding = await orUnknown(async () => {
    const { description, evidence } = Object.assign(look, await askAdapter(subject, readers, fresh));
    if (evidence?.type === 'none')
      return { verdict: 'Unknown', reason: evidence.reason, message: evidence.message };
    if (evidence?.type === 'helm-release') {
      const release = (look.release = await deployedRelease(
        evidence,
        await readers.of(evidence.releaseIn),
        fresh,
      ));
      const sources = await readers.of(evidence.sourcesIn);
      const composing = { sources, home: readers.home, fresh, mostTokens: MOST_TOKENS[limits], clock };
      const compared = await compareRelease(evidence, release, composing);
      look.versions = compared.versions;
      if (compared.finding.verdict !== 'Current' || subject.declared.length === 0) return compared.finding;
      const looked = await judgeRun(lookupsOf(subject, release), sources);
      return looked.finding.verdict === 'Current' ? compared.finding : looked.finding;
    }
    const run = {
      references: [...description.references, ...subject.declared],
      status: subject.status,
      startedAt: evidence?.startedAt,
      appliedCounts: evidence !== undefined,
    };
    const judged = await judgeRun(
      run,
      await readers.of(description.cluster && { name: description.cluster.name }),
    );
    look.versions = judged.versions;
    return judged.finding;
  });
  return { ...look, finding };
}

/** A chart reads declared sources with `lookup`, which the values do not show, and only an upgrade repeats. */
function lookupsOf({ declared, status }: Subject, { deployedAt }: Release): Run {
  const lastResync = status?.lastResync?.reason === 'Deployed' ? status.lastResync : undefined;
  return {
    references: declared,
    status: status && { ...status, lastResync },
    startedAt: deployedAt,
    appliedCounts: false,
  };
}

async function askAdapter(
  { id, type, view }: Subject,
  { home }: Readers,
  fresh: boolean,
): Promise<{ description: Description; evidence?: Evidence }> {
  const { kind, informer, adapter } = type;
  const listed = fresh || !home.options.justListed ? undefined : informer.get(id.namespace, id.name);
  const object =
    informer.api &&
    (await home.get<KubeObject>(informer.api, id.namespace, id.name, {
      notOlderThan: listed?.resourceVersion,
    }));
  if (!object) throw new CannotTell(FINDINGS.notRead, 'It no longer exists.');
  try {
    const owner = intact(reduceObject(kind, object.apiVersion, object, undefined, 0));
    return { description: kind.describe(owner, view), evidence: kind.evidence?.(object, owner, view) };
  } catch (error) {
    if (error instanceof NotSynced) throw error;
    // It has seen inline values, so its error is not passed on.
    throw new CannotTell(FINDINGS.noEvidence, `The ${adapter.name} adapter failed on it.`);
  }
}
