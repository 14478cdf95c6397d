// A whole rotation: map the credential, run the user's command, sync, deliver, and prove that the old value is gone.
import { setMaxListeners } from 'node:events';
import { timestamp } from '../../api/resync.ts';
import { Auditor, type AuditOptions, type Round } from '../../audit/audit.ts';
import { resolveTargets } from '../../collect/targets.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { labelOfTarget, type Named, type Target } from '../../inspect/target.ts';
import { rolloutWarnings } from '../../query/rollout-warnings.ts';
import { abridged } from '../../runtime/abridged.ts';
import { backoff } from '../../runtime/backoff.ts';
import { SetupError } from '../../runtime/errors.ts';
import { Contents } from './contents.ts';
import { Delivery } from './delivery.ts';
import { Journal, type RotationListener } from './journal.ts';
import { type Planned, planOf } from './plan.ts';
import type { Ending, RotationPlan, RotationReport } from './report.ts';
import { checkRights } from './rights.ts';
import { hasFailed } from './trouble.ts';

const LONGEST_OUTAGE = 30_000;

export interface RotateOptions extends Omit<AuditOptions, 'since' | 'oldValues'>, RotationListener {
  /** Writes the new value. If it throws, nothing else is done. */
  command?: (signal: AbortSignal) => Promise<void>;
  /** When an earlier run of this rotation began. */
  since?: number;
  oldValues?: Buffer[];
  restart?: boolean;
  /** Passes a policy's approval and its windows. */
  now?: boolean;
  noSoak?: boolean;
  dryRun?: boolean;
  /** In milliseconds from the end of the command; 0 is for ever. */
  timeout: number;
  onPlan?: (plan: RotationPlan) => void;
}

export async function rotate(
  inspector: Inspector,
  name: Named,
  options: RotateOptions,
  interrupt: AbortSignal = new AbortController().signal,
): Promise<RotationReport> {
  const { access, keys, clusters, copiesDiffer, onProgress } = options;
  const auditor = new Auditor(inspector, { access, keys, clusters, copiesDiffer, onProgress });
  const ending = new AbortController();
  try {
    const startedAt = inspector.clock.now();
    const { targets, producers: named } = await resolveTargets(inspector, auditor.connections, [name]);
    checkName(targets, named);
    const map = await mapOf(auditor, targets, interrupt);
    const warnings = map.roots[0] ? await rolloutWarnings(inspector, map.roots[0].source) : [];
    const planned = planOf(map, { named, warnings, restart: options.restart ?? false });
    const rotation = new Rotation(
      auditor,
      targets,
      { ...options, named },
      new Journal(map, startedAt, options),
    );
    const signal = AbortSignal.any([interrupt, ending.signal]);
    setMaxListeners(0, signal);
    return await rotation.run(planned, signal);
  } finally {
    ending.abort();
    auditor.close();
  }
}

/** A map that an outage has left gaps in is made again. */
async function mapOf(auditor: Auditor, targets: Target[], signal: AbortSignal): Promise<Round> {
  const { clock } = auditor.inspector;
  const patience = clock.monotonic() + LONGEST_OUTAGE;
  for (let failures = 1; ; failures++) {
    const isLast = clock.monotonic() >= patience || signal.aborted;
    const map = await auditor.round(targets, { oldValues: [] }).catch((error: unknown) => {
      if (isLast || error instanceof SetupError) throw error;
    });
    if (map && (isLast || !map.estate.hasFailedReads)) return map;
    await clock.sleep(backoff(clock, failures, { first: 500, longest: 4000 }), signal);
  }
}

function checkName(targets: Target[], producers: string[]): void {
  const labels = abridged(targets.map(labelOfTarget));
  if (targets.some(({ type }) => type !== 'source'))
    throw new SetupError(`${labels} holds no credential: name a Secret, a ConfigMap or an ExternalSecret`);
  if ((producers.length || targets.length) > 1)
    throw new SetupError(`the name fits several objects (${labels}): choose one with -n`);
}

class Rotation {
  readonly #auditor: Auditor;
  readonly #targets: Target[];
  readonly #options: RotateOptions & { named: string[] };
  readonly #journal: Journal;
  #commandDone: boolean;
  #delivery: Delivery | undefined;

  constructor(
    auditor: Auditor,
    targets: Target[],
    options: RotateOptions & { named: string[] },
    journal: Journal,
  ) {
    [this.#auditor, this.#targets, this.#options, this.#journal] = [auditor, targets, options, journal];
    this.#commandDone = !options.command;
  }

  async run(planned: Planned, signal: AbortSignal): Promise<RotationReport> {
    const journal = this.#journal;
    const interrupted = new Promise<Ending>((resolve) => {
      const end = () =>
        resolve({
          result: 'interrupted',
          summary:
            'The rotation was interrupted, and leaves nothing to undo. Do not revoke the old credential yet.',
        });
      if (signal.aborted) end();
      else signal.addEventListener('abort', end);
    });
    const ending = await Promise.race([interrupted, this.#steps(planned, signal)]);
    return {
      ...ending,
      source: journal.source,
      startedAt: timestamp(this.#options.since ?? journal.startedAt),
      endedAt: timestamp(this.#auditor.inspector.clock.now()),
      commandDone: this.#commandDone,
      changedKeys: this.#delivery?.change.keys ?? [],
      plan: planned.plan,
      events: [...journal.events],
      audit: journal.round.report,
    };
  }

  async #steps(planned: Planned, signal: AbortSignal): Promise<Ending> {
    const [options, journal] = [this.#options, this.#journal];
    const { command, restart = false, now, noSoak, dryRun } = options;
    const map = journal.round;
    journal.say('map', `${journal.source} is linked to ${countsOf(map)}.`);
    await checkRights(map, planned, { restart, approves: [now, noSoak].includes(true) });
    options.onPlan?.(planned.plan);
    // Without a command the provider has changed already, so whatever can be done is done.
    const refusal = command ? planned.plan.manual.find(({ refuses }) => refuses) : planned.obstacle;
    if (refusal && !dryRun)
      return { result: 'unproven', summary: `Nothing was changed. ${refusal.title}: ${refusal.message}` };
    if (dryRun) return { result: 'planned', summary: 'This was a dry run, so nothing was changed.' };

    const contents = new Contents(options.keys);
    await contents.remember(map, { since: options.since, followsFailure: showsFailedRotation(map) });
    signal.throwIfAborted();
    if (command) {
      journal.say('command', 'Running the command.');
      await command(signal);
      this.#commandDone = true;
      journal.say('command', 'The command has ended.');
    }
    const wasBehind = !command && map.conclusion.blockers.some(({ node = '' }) => isBehind(node, map));
    this.#delivery = new Delivery({
      auditor: this.#auditor,
      targets: this.#targets,
      contents,
      journal,
      options,
      wasBehind,
      signal,
    });
    return this.#delivery.run();
  }
}

/** A release, a workload or a sibling that lacks the present content. A producer that merely fails shows no change. */
function isBehind(id: string, { estate, findings, rootFacts }: Round): boolean {
  const { role } = estate.graph.nodes.get(id) ?? {};
  const isRewritten = rootFacts.some(({ wasRewritten }) => wasRewritten);
  return (
    findings.get(id)?.verdict === 'Stale' ||
    (isRewritten && findings.has(id) && (role === 'owner' || role === 'workload'))
  );
}

/** Something has failed on the present content, while something else still runs on the one before. */
function showsFailedRotation(map: Round): boolean {
  const hasFailure =
    [...map.estate.owners.values()].some(hasFailed) ||
    [...map.judged.values()].some(({ pods }) => pods.notReady > 0);
  return hasFailure && map.conclusion.blockers.some(({ node = '' }) => isBehind(node, map));
}

function countsOf({ estate: { graph }, roots }: Round): string {
  const counts = new Map<string, number>();
  const others = [...graph.nodes.values()].filter(
    (node) => node.role !== 'provider-key' && !roots.some((root) => root.node === node),
  );
  for (const { kind, role } of others) {
    const noun = { owner: 'release', workload: 'workload', source: `other ${kind}` }[role as string] ?? kind;
    counts.set(noun, (counts.get(noun) ?? 0) + 1);
  }
  const texts = [...counts].map(
    ([noun, count]) => `${count} ${noun}${count === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`,
  );
  return texts.join(', ').replace(/, (?=[^,]*$)/, ' and ') || 'nothing';
}
