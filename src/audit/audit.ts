// Is what runs built from the sources as they are now? It only reads.
import PQueue from 'p-queue';
import { REASONS } from '../api/reasons.ts';
import { type Carried, collect, type Collected, type CollectOptions } from '../collect/collect.ts';
import { type Access, Connections } from '../collect/connections.ts';
import type { Inspector } from '../inspect/inspector.ts';
import type { Owner } from '../inspect/owner.ts';
import { ownersOf, type Target } from '../inspect/target.ts';
import { SetupError } from '../runtime/errors.ts';
import type { Needle } from '../search/forms.ts';
import { asFinding, type Finding, worstOf } from '../verify/finding.ts';
import { conclude, type Conclusion, type RootFacts } from './conclusion.ts';
import { judgeProducers } from './producers.ts';
import { Readings } from './readings.ts';
import { type AuditReport, reportOf } from './report.ts';
import { factsOf } from './roots.ts';
import { type JudgedWorkload, judgeWorkload } from './workloads.ts';

const WORKLOADS_AT_ONCE = 32;

export interface AuditOptions extends Omit<CollectOptions, 'search'> {
  access: Access;
  /** When the provider changed. */
  since?: number;
  /** Searches by value. With no old value, it only finds the copies of the present one. */
  oldValues?: (Buffer | Needle)[];
}

/** What a caller knows beyond its options, by the time of one round. */
export interface RoundOptions extends Pick<AuditOptions, 'oldValues'> {
  /** Keeps the lists of the whole cluster from the last full round. Its all-clear does not count. */
  quick?: boolean;
  /** The provider had changed by this time. It may have done so long before. */
  changedBy?: number;
  /** The producers that have been seen to sync after that. */
  proven?: ReadonlySet<string>;
  /** The named sources have been seen to change. */
  sawChange?: boolean;
  /** The keys whose present values are searched for, if those are fewer than `keys`. */
  searchKeys?: string[];
}

export interface Round extends Collected {
  findings: Map<string, Finding>;
  judged: Map<string, JudgedWorkload>;
  rootFacts: RootFacts[];
  conclusion: Conclusion;
  report: AuditReport;
}

export async function audit(
  inspector: Inspector,
  targets: Target[],
  options: AuditOptions,
): Promise<AuditReport> {
  const auditor = new Auditor(inspector, options);
  try {
    return (await auditor.round(targets)).report;
  } finally {
    auditor.close();
  }
}

/** Audits as often as it is asked to, and keeps between its rounds what cannot change. */
export class Auditor {
  readonly inspector: Inspector;
  readonly connections: Connections;
  readonly #options: AuditOptions;
  #carried: Carried = { copies: new Map() };

  constructor(inspector: Inspector, options: AuditOptions) {
    [this.inspector, this.#options, this.connections] = [
      inspector,
      options,
      new Connections(inspector, options.access),
    ];
  }

  close(): void {
    this.connections.close();
  }

  async round(targets: Target[], known: RoundOptions = {}): Promise<Round> {
    const { inspector, connections } = this;
    const { keys, since: stated, oldValues: old, ...options } = { ...this.#options, ...known };
    this.#carried = known.quick ? withoutOldValues(this.#carried) : { copies: new Map() };
    const collected = await collect(
      inspector,
      connections,
      targets,
      { ...options, keys, search: old && { old, keys: known.searchKeys ?? keys } },
      this.#carried,
    );
    const { estate, roots } = collected;
    checkTargets(estate.listedOwners, targets);

    const time = stated ?? known.changedBy;
    const since = time === undefined ? undefined : { time, isStated: stated !== undefined };
    for (const [id, finding] of await judgeProducers(estate, { since, proven: known.proven }))
      estate.report({ id }, finding);
    const [readings, findings] = [new Readings(collected), estate.findings];
    const [judged, facts] = await Promise.all([
      judgeWorkloads(collected, readings, findings),
      Promise.all(roots.map((root) => factsOf(estate, root, readings, keys))),
    ]);
    for (const [id, { finding }] of judged)
      findings.set(id, worstOf([finding, findings.get(id) ?? finding]) ?? finding);
    for (const [id, finding] of findings) findings.set(id, withRemedy(finding, estate.owners.get(id)));

    const rootFacts = facts.map((root) => (known.sawChange ? { ...root, changed: true } : root));
    const isHalted = ({ record }: Owner) => record?.status.reason === REASONS.rolloutHalted;
    const conclusion = conclude({
      ...{ graph: estate.graph, findings, omissions: [...estate.omissions.values()], roots: rootFacts },
      since,
      searched: Boolean(old?.length),
      halted: [...estate.owners].filter(([, owner]) => isHalted(owner)).map(([id]) => id),
      unready: [...judged].filter(([, { pods }]) => pods.notReady > 0).map(([id]) => id),
      dueAt: new Map(
        [...estate.producers].map(([id, { production }]) => [
          id,
          production.frozen ? Infinity : production.dueAt,
        ]),
      ),
    });
    return {
      ...collected,
      findings,
      judged,
      rootFacts,
      conclusion,
      report: reportOf(collected, findings, judged, conclusion),
    };
  }
}

/** What held the old value may have been put right since. It stays in the graph, and the next full round tells. */
function withoutOldValues({ copies, holders }: Carried): Carried {
  const kept =
    holders &&
    [...holders].map(([id, all]) => [id, all.map((each) => ({ ...each, hasOld: false }))] as const);
  return { copies, holders: kept && new Map(kept) };
}

async function judgeWorkloads({ workloads }: Collected, readings: Readings, findings: Map<string, Finding>) {
  const unread = (error: unknown) => ({
    finding: asFinding(error),
    pods: { old: 0, new: 0, notReady: 0 },
    failing: false,
  });
  const judged = await new PQueue({ concurrency: WORKLOADS_AT_ONCE }).addAll(
    workloads.map(
      (workload) => () =>
        judgeWorkload(workload, readings, findings).catch((error: unknown): JudgedWorkload => ({
          workload,
          ...unread(error),
        })),
    ),
  );
  return new Map(judged.map((each) => [each.workload.node.id, each]));
}

/** What the controller is about to do comes before what a person could. */
function withRemedy(finding: Finding, owner: Owner | undefined): Finding {
  const { phase, reason, request } = owner?.record?.status ?? {};
  const isOpen = finding.remedy === undefined || finding.redeploys;
  if (finding.verdict === 'Current' || !owner || !isOpen) return finding;
  if (request && (finding.verdict === 'Stale' || finding.remedy))
    return { ...finding, remedy: `Its resync is ${phase} (${reason}): see "gitops-resync why".` };
  if (finding.verdict !== 'Stale' || finding.remedy) return finding;
  const remedy = owner.record
    ? 'Run "gitops-resync trigger --stale".'
    : 'Redeploy it, or install the controller and run "gitops-resync trigger --stale".';
  return { ...finding, remedy, redeploys: true };
}

/** A mistyped name must not pass for an all-clear. */
function checkTargets(owners: Owner[], targets: Target[]): void {
  for (const target of targets) {
    if (target.type === 'object' && ownersOf(owners, target).length === 0)
      throw new SetupError(
        `${target.label} is no owner, and none that was read comes from it: name a source or an owner`,
      );
  }
}
