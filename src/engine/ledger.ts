import type { Explanation, Resource } from '../adapter.ts';
import type { OwnerId } from '../api/keys.ts';
import type { Phase, ResyncStatus, StoredRequest } from '../api/resync.ts';
import type { OwnerCluster } from '../cache/cache.ts';
import type { StoredRecord } from '../cache/records.ts';
import type { Recorder } from '../controller/recorder.ts';
import type { Gate } from '../plan/gates.ts';
import type { Clock } from '../runtime/clock.ts';
import { jsonEqual } from '../runtime/equal.ts';
import type { Memory, Next } from './context.ts';

/** A shorter wait is not worth a write. */
const VISIBLE_AFTER = 1000;

export const BASELINED = {
  reason: 'Baselined',
  message:
    'Its sources have not changed since they were first seen. What was deployed before then is not checked.',
};

/** One owner's status during a round: changed in memory, and written when there is something to show. */
export class Ledger {
  /** Even a short wait must be written, because a restart could not work this status out again. */
  urgent = false;
  readonly #ownerCluster: OwnerCluster;
  readonly #clock: Clock;
  readonly #owner: Resource;
  readonly #memory: Memory;
  readonly #reporter: Recorder;
  #record: StoredRecord | undefined;
  #status: ResyncStatus;

  constructor(
    ownerCluster: OwnerCluster,
    id: OwnerId,
    owner: Resource,
    memory: Memory,
    reporter: Recorder,
    clock: Clock,
  ) {
    this.#clock = clock;
    this.#ownerCluster = ownerCluster;
    this.#owner = owner;
    this.#memory = memory;
    this.#reporter = reporter;
    this.#record = ownerCluster.records.get(id);
    const { draft } = memory;
    // Without a record, whatever is known is written back, so that no change falls between two baselines.
    const drafted = draft && (!this.#record || draft.basedOn === this.#record.resourceVersion);
    const known = drafted ? draft.status : (this.#record?.status ?? ownerCluster.records.lastKnown(id));
    const fresh: ResyncStatus = { phase: 'Current', ...BASELINED, ownerUID: owner.uid, references: [] };
    const status = known?.ownerUID === owner.uid ? known : fresh;
    this.#status = { ...status, keptDownstream: ownerCluster.remote || undefined };
  }

  get status(): ResyncStatus {
    return this.#status;
  }

  get record(): StoredRecord | undefined {
    return this.#record;
  }

  update(status: ResyncStatus): void {
    this.#status = status;
    this.#memory.draft = { status, basedOn: this.#record?.resourceVersion };
  }

  updateRequest(changes: Partial<StoredRequest>): void {
    const { request } = this.#status;
    if (request) this.update({ ...this.#status, request: { ...request, ...changes } });
  }

  /** Writes the status in this phase. False if the record had changed, so that the round must be repeated. */
  async show(phase: Phase, { reason, message }: Explanation): Promise<boolean> {
    const before = this.#record?.status;
    this.update({ ...this.#status, phase, reason, message });
    if (!jsonEqual(this.#status, before) && !(await this.#save())) return false;
    this.#memory.draft = undefined;
    if (!before) this.#reporter.baselined(this.#status);
    if (phase === 'Failed' || phase === 'Blocked') this.#reportTrouble(phase, before);
    return true;
  }

  /** Shows the phase and ends the round. */
  async settle(phase: Phase, explanation: Explanation, wakeAt?: number): Promise<Next> {
    return (await this.show(phase, explanation)) ? wakeAt : 'again';
  }

  wait(gate: Gate): Promise<Next> {
    const { request } = this.#status;
    const visibleAt = request ? Date.parse(request.since) + VISIBLE_AFTER : 0;
    const mayBeShort = this.#clock.now() < visibleAt && (gate.until ?? visibleAt) <= visibleAt;
    if (gate.phase === 'Pending' && mayBeShort && !this.urgent)
      return Promise.resolve(gate.until ?? visibleAt);
    return this.settle(gate.phase, gate, gate.until);
  }

  async #save(): Promise<boolean> {
    this.#memory.saving = true;
    try {
      const saved = await this.#ownerCluster.records.save(this.#owner, this.#status, this.#record);
      if (saved) this.#record = saved;
      return saved !== undefined;
    } finally {
      this.#memory.saving = false;
    }
  }

  /** Once for each reason and request, however often the tool tries and fails again. */
  #reportTrouble(phase: 'Failed' | 'Blocked', before: ResyncStatus | undefined): void {
    const troubleOf = (status: ResyncStatus) => `${status.reason} ${status.request?.token ?? ''}`;
    const trouble = troubleOf(this.#status);
    const known = trouble === this.#memory.trouble || (before && trouble === troubleOf(before));
    this.#memory.trouble = trouble;
    if (!known) this.#reporter.troubled(phase, this.#status);
  }
}
