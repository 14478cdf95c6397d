import type { KubeObject, Write } from '../adapter.ts';
import { resourceKey } from '../api/keys.ts';
import { REASONS } from '../api/reasons.ts';
import type { StoredRecord } from '../api/resync.ts';
import type { ObjectCache } from '../cache/objects.ts';
import type { KubeClient } from '../kube/client.ts';
import { ApiError, hasCode, isStale } from '../kube/errors.ts';
import { pathOf } from '../kube/resources.ts';
import type { OwnerMemory, Plan, Save, Trigger } from '../plan/action.ts';
import { causeOf } from '../plan/changes/request.ts';
import {
  afterPatch,
  beforePatch,
  isShared,
  type PatchResult,
  whileDelayed,
} from '../plan/delivery/trigger.ts';
import { withDraft } from '../plan/status.ts';
import type { Clock } from '../runtime/clock.ts';
import { messageOf } from '../runtime/errors.ts';
import { KeyedLock } from '../runtime/keyed-lock.ts';
import type { Permit, Scheduler } from '../scheduler/scheduler.ts';
import type { Recorder } from './recorder.ts';

export interface TriggerWriterOptions {
  client: KubeClient;
  clock: Clock;
  objects: ObjectCache;
  scheduler: Scheduler;
  recorder: Recorder;
  /** Carries out a plan that saves. Undefined if the record had changed. */
  save(plan: Plan & { action: Save }, signal: AbortSignal): Promise<StoredRecord | undefined>;
  /** Has the owner reconciled again, after more urgent work. */
  requeue(owner: string): void;
}

/** What is left to do after a trigger, and the error that the reconcile then ends with. */
export type AfterTrigger = Plan & { error?: unknown };

/** The only code that patches an owner or a target: in its turn, and with the request in the record first. */
export class TriggerWriter {
  readonly #options: TriggerWriterOptions;
  readonly #locks = new KeyedLock();

  constructor(options: TriggerWriterOptions) {
    this.#options = options;
  }

  /** `isStillPlanned` is asked once no owner that shares a target with this one is writing. */
  write(trigger: Trigger, isStillPlanned: () => boolean, signal: AbortSignal): Promise<AfterTrigger> {
    const { objects, scheduler, clock } = this.#options;
    const { context, status, request, write, interval } = trigger;
    const { type, namespace, name, resourceVersion } = write.target;
    const target = resourceKey(write.target);
    const group = context.memory.target;
    return this.#locks.exclusively(group ?? target, async () => {
      signal.throwIfAborted();
      // Another owner may have written the same trigger while this one waited for the lock.
      const moved = objects.informerOf(type).get(namespace, name)?.resourceVersion !== resourceVersion;
      if (moved || (group !== undefined && !isStillPlanned())) return replan(withDraft(context, status));
      if (write.followUp) return this.#send(trigger, undefined, signal);
      const { lastTriggerAt } = status;
      const turn = scheduler.acquire({
        owner: resourceKey(context.owner),
        target,
        group,
        lastTriggerAt,
        interval,
        retry: Boolean(write.retrying),
        changedAt: request.manual ? undefined : Date.parse(request.changedAt),
      });
      return 'reason' in turn ? whileDelayed(trigger, turn, clock.now()) : this.#send(trigger, turn, signal);
    });
  }

  async #send(trigger: Trigger, permit: Permit | undefined, signal: AbortSignal): Promise<AfterTrigger> {
    const { clock } = this.#options;
    const { owner } = trigger.context;
    const ahead = beforePatch(trigger, clock.now());
    const record = await this.#options.save(ahead, signal);
    if (!record) return replan(withDraft(trigger.context, trigger.status));

    permit?.spend();
    let result: PatchResult = { type: 'accepted' };
    let error: unknown;
    try {
      await this.#patch(trigger.write, signal);
      this.#reportAccepted(trigger, permit);
    } catch (thrown) {
      result = resultOf(thrown);
      if (result.type !== 'conflict') error = thrown;
    }
    const { memory, status } = ahead.action;
    return { error, ...afterPatch(trigger, { owner, record, memory, now: clock.now() }, status, result) };
  }

  async #patch({ target, patch, subresource }: Write, signal: AbortSignal): Promise<void> {
    const { client, objects } = this.#options;
    const informer = objects.informerOf(target.type);
    if (!informer.api) throw new Error(`${target.type.kind} is no longer served`);
    const current = informer.get(target.namespace, target.name);
    const path = pathOf(informer.api, target.namespace, target.name) + (subresource ? `/${subresource}` : '');
    // A Lease does not stop a leader that was frozen; this precondition does.
    const metadata = { ...(patch.metadata as object | undefined), resourceVersion: target.resourceVersion };
    informer.learn(
      await client.patch<KubeObject>(path, 'merge', { ...patch, metadata }, { signal }),
      current,
    );
  }

  #reportAccepted(trigger: Trigger, permit: Permit | undefined): void {
    const { recorder } = this.#options;
    const { request, write } = trigger;
    const { owner } = trigger.context;
    recorder.report(owner, { type: 'triggered', request, write, shared: isShared(trigger) });
    if (!permit) return;
    if (permit.accepted()) {
      const message = `${causeOf(request)} again. The interval between triggers now doubles, up to 5 minutes, until its sources settle.`;
      recorder.report(owner, { type: 'warning', reason: REASONS.flapping, messages: [message] });
    }
    // Its outcome can wait for the triggers of others.
    this.#options.requeue(resourceKey(owner));
  }
}

function replan(memory: OwnerMemory): Plan {
  return { memory, action: { type: 'defer', next: 'replan' } };
}

function resultOf(error: unknown): PatchResult {
  if (isStale(error)) return { type: 'conflict' };
  return error instanceof ApiError && error.rejected
    ? { type: 'rejected', error: error.message, passing: hasCode(error, 401, 429) }
    : { type: 'unanswered', error: messageOf(error) };
}
