import type { Explanation, Source } from '../../adapter.ts';
import { IGNORE_ANNOTATION, isTrue } from '../../api/annotations.ts';
import { sourceKey } from '../../api/keys.ts';
import { deploysToExcluded, findingsOn } from '../gaps.ts';
import { changesOf, LATEST } from '../history.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { explainMarks } from '../../inspect/marks.ts';
import { type Followed, knownAs, type Owner, partOf, referencesOf, summaryOf } from '../../inspect/owner.ts';
import { downstreamOf } from './downstream-readers.ts';
import { reachOf } from './reach.ts';
import { credentialOf, rolloutWarnings } from '../rollout-warnings.ts';
import { plansFor } from '../rollout-plan.ts';
import { namespacesHolding } from '../../inspect/target.ts';

export type SourceReport = Awaited<ReturnType<typeof explainSource>>;

/** Everything that a change to a source would trigger, and why its other readers would not be triggered. */
export async function explainSource(inspector: Inspector, source: Source) {
  const credential = await credentialOf(inspector, source);
  const rolloutRisks = await rolloutWarnings(inspector, source);
  const { sources, clock, owners, rules } = inspector;
  const metadata = sources.metadata(source);
  const exists = sources.exists(source);
  const ignored = exists !== undefined ? isTrue(metadata?.marks?.[IGNORE_ANNOTATION]) : undefined;
  const isIt = (other: Source) => sourceKey(other) === sourceKey(source);

  const triggers = [];
  const notTriggered = [];
  const warnings = new Map<string, Explanation>();
  for (const owner of owners) {
    const own = referencesOf(owner).filter(isIt);
    const causes = owner.elsewhere
      ? []
      : own.filter((entry) => !entry.passive && !(ignored ?? entry.ignored));
    if (causes.length > 0) {
      const { warning, ...reach } = reachOf(
        inspector,
        owner,
        source,
        (other) => !referencesOf(other).some(isIt),
      );
      for (const finding of [...(warning ? [warning] : []), ...deploysToExcluded(owner, rules)])
        warnings.set(finding.message, finding);
      triggers.push({
        owner: owner.id,
        knownAs: knownAs(owner),
        adapter: owner.adapter,
        keys: [...new Set(causes.map(partOf))],
        ...summaryOf(owner),
        held: rules.hold || owner.tracking?.settings.hold || undefined,
        ...reach,
      });
    } else {
      const why = whyNot(owner, own, isIt);
      if (why)
        notTriggered.push({ owner: owner.id, knownAs: knownAs(owner), adapter: owner.adapter, ...why });
    }
  }
  const findings = [
    ...warnings.values(),
    ...explainMarks(inspector, source),
    ...(exists === false ? [await absenceOf(inspector, source)] : []),
    ...unwatched(
      inspector,
      source,
      triggers.some(({ phase }) => phase && phase !== 'Blocked'),
    ),
  ];
  const history = changesOf(owners, source).slice(-LATEST);
  const plans = plansFor(owners, credential, clock.now());
  return {
    type: 'source' as const,
    source,
    exists,
    triggers,
    plans,
    notTriggered,
    downstream: downstreamOf(inspector, source),
    findings,
    warnings: rolloutRisks,
    history,
  };
}

/** Undefined for an owner that has nothing to do with the source. */
function whyNot(owner: Owner, own: Followed[], isIt: (source: Source) => boolean): Explanation | undefined {
  const { tracking, elsewhere } = owner;
  const written = [...(tracking?.description.references ?? []), ...(tracking?.settings.sources ?? [])].some(
    isIt,
  );
  if (own.length === 0 && !written && !owner.readable().some(isIt)) return undefined;

  const obstacle = owner.untracked ?? (owner.recordHidden ? owner.disputed : undefined);
  if (elsewhere && !obstacle) {
    return {
      reason: 'OtherCluster',
      message: `It reads the source of this name in ${elsewhere}, and a change there triggers it.`,
    };
  }
  if (own.some(({ passive }) => passive)) {
    return {
      reason: 'Passive',
      message: `The ${owner.adapter} adapter follows this source, but a change to it needs no trigger at present.`,
    };
  }
  if (own.length > 0) return { reason: 'Ignored', message: `The source has ${IGNORE_ANNOTATION}: "true".` };
  if (tracking?.excluded.some(isIt)) {
    return { reason: 'Excluded', message: 'Its gitops-resync.io/exclude annotation leaves this source out.' };
  }
  return obstacle && obstacle.reason !== 'NoReferences'
    ? whyUntracked(owner, obstacle)
    : whyLeftOut(owner, written);
}

function whyUntracked(owner: Owner, { reason, message }: Explanation): Explanation {
  const full = [message, ...findingsOn(owner).map((finding) => finding.message)].join(' ');
  if (!owner.recordHidden) return { reason, message: full };
  const unknown = summaryOf(owner);
  return {
    reason: unknown.reason,
    message: `${unknown.message} By this command's settings it is not: ${full}`,
  };
}

/** `written` is whether the owner asks for the source, rather than merely reading it. */
function whyLeftOut(owner: Owner, written: boolean): Explanation {
  if (!written)
    return {
      reason: 'NotSelected',
      message: 'It reads this source, but its annotations select only others.',
    };
  const findings = findingsOn(owner).map(({ message }) => message);
  return {
    reason: 'ReferenceRefused',
    message: findings.join(' ') || 'Its record does not have this source.',
  };
}

async function absenceOf(inspector: Inspector, { kind, namespace, name }: Source): Promise<Explanation> {
  const [other] = await namespacesHolding(inspector, kind, name);
  const hint = other ? ` There is one in ${other}: add -n ${other}.` : '';
  return { reason: 'NotFound', message: `It does not exist in namespace ${namespace}.${hint}` };
}

function unwatched({ rules }: Inspector, { namespace }: Source, evidentlyWatched: boolean): Explanation[] {
  if (evidentlyWatched || rules.namespaces.length === 0 || rules.namespaces.includes(namespace)) return [];
  return [
    {
      reason: 'OutOfScope',
      message: `Namespace ${namespace} is not watched: add it to --namespaces (namespaces in the chart).`,
    },
  ];
}
