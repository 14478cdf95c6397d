import { nameOf, type Request, type Resource, type Step } from '../../src/adapter.ts';
import { abortedStep, obstacleOf, type OwnUpdate, withPodHash } from './canary.ts';
import type { Subject } from './describe.ts';
import { doubtImmutable } from './immutable.ts';
import { outcomeOf } from './outcome.ts';
import type { Stage } from './progress.ts';
import { TOKEN_ANNOTATION, type Workload } from './state.ts';

export interface Memo {
  /** The workload's version when the first undelivered change was seen. */
  stirredAt: string;
  /** At the last change no pod was ready (`all`), or those of a new template were not in place yet (`new`). */
  starting?: 'all' | 'new';
  /** The generation of the template's holder whose own rollout delivers the change. */
  riding?: number;
  /** The token or restart time that was written, and the one that it replaced. */
  wrote?: string;
  replaced?: string;
  reverted?: true;
  /** Of a Rollout: the update that this request, or one that it replaces, has started from stable pods. */
  own?: OwnUpdate;
}

export function noteWorkload(
  { state, resourceVersion }: Resource<Workload>,
  previous: Memo | undefined,
): Memo {
  const { progress, lineage } = state;
  const kept = {
    stirredAt: previous?.stirredAt ?? resourceVersion,
    ...(previous?.own && { own: previous.own }),
  };
  if (progress.ready === 0) return { ...kept, starting: 'all' };
  return lineage.arrivedAt && !progress.uniform ? { ...kept, starting: 'new' } : kept;
}

/** A new process has not seen the pods move, so its `stirredAt` is the first version that it saw. */
export function podsMayHaveStarted({ state }: Resource<Workload>, memo: Memo): boolean {
  return BigInt(state.stirredAt) > BigInt(memo.stirredAt);
}

/** `restart`: use a Rollout's `spec.restartAt` and leave the template alone. */
export function stepWorkload(subject: Subject, request: Request<Memo>, restart: boolean): Step<Memo> {
  const step = rollPods(subject, request, restart);
  return (step.action === 'done' && doubtImmutable(subject, request)) || step;
}

function rollPods(subject: Subject, request: Request<Memo>, restart: boolean): Step<Memo> {
  const { owner, holder } = subject;
  const { memo } = request;
  const current = restart ? owner.state.restartAt : holder.state.template.token;
  if (isTriggered(current, memo, restart)) return followOwn(subject, memo);
  // Another token does as well as ours, but only our accepted write proves that it came later.
  if (!restart && request.written && current !== undefined && current !== memo.replaced) {
    return { action: 'progress', memo: { ...memo, wrote: current } };
  }

  const awaited = podsAwaited(subject, request);
  if (awaited && memo.starting === 'all') {
    const message = 'No pod could start without the source, so the pods start with its content.';
    return { action: 'done', reason: 'Unchanged', message };
  }
  if ((awaited && !request.started) || ridesAlong(subject, request)) return followTheirs(subject, memo);

  if (memo.reverted) return reverted(restart ? owner : holder, restart);
  // Stored, so that a restart does not write again.
  if (request.written) return { action: 'progress', memo: { ...memo, reverted: true } };
  const obstacle = restart ? undefined : obstacleOf(owner, holder, memo.own);
  return obstacle ?? trigger(subject, request, restart, current);
}

function followOwn(subject: Subject, memo: Memo): Step<Memo> {
  const own = withPodHash(memo.own, subject.owner, subject.holder);
  if (own) return { action: 'progress', memo: { ...memo, own } };
  return outcomeOf(subject.owner, stageOf(subject), 'after the change');
}

function followTheirs(subject: Subject, memo: Memo): Step<Memo> {
  const { owner, holder } = subject;
  const { generation } = holder.state;
  if (memo.riding !== generation) return { action: 'progress', memo: { ...memo, riding: generation } };
  if (owner.state.update?.state === 'aborted') return abortedStep(owner);
  return outcomeOf(owner, stageOf(subject), 'by a rollout of its own');
}

/** Our write is in place, or a later restart time, which does as well. */
function isTriggered(current: string | undefined, { wrote, replaced }: Memo, restart: boolean): boolean {
  if (current === undefined || wrote === undefined) return false;
  return current === wrote || (restart && current !== replaced && Date.parse(current) > Date.parse(wrote));
}

/** The change is the arrival of sources or keys without which the pods that are starting could not run. */
function podsAwaited({ holder }: Subject, { created, manual, causes, memo }: Request<Memo>): boolean {
  if (!created || manual || !memo.starting) return false;
  return causes.every(({ kind, namespace, name }) =>
    holder.state.template.uses.some(
      (use) => use.kind === kind && use.name === name && namespace === holder.namespace && !use.optional,
    ),
  );
}

/** Someone else changed the template after the sources changed, and that replaces every pod. */
function ridesAlong(subject: Subject, request: Request<Memo>): boolean {
  const { owner, holder } = subject;
  if (request.manual) return false;
  const follows = ({ state: { lineage } }: Resource<Workload>) =>
    lineage.arrivedAt !== undefined && request.followsChange(lineage.arrivedAt);
  if (!follows(holder)) return request.memo.riding === holder.state.generation;
  // A borrowed template's holder has no pods, so only the Rollout shows a return to the stable ones.
  return holder === owner || stageOf(subject) !== 'Complete' || follows(owner);
}

function stageOf({ owner, holder }: Subject): Stage {
  const seen = holder === owner || (owner.state.borrows?.observedGeneration ?? 0) >= holder.state.generation;
  return seen ? owner.state.progress.stage : 'Rolling';
}

function trigger(
  { owner, holder }: Subject,
  { now, token, memo: { stirredAt, own } }: Request<Memo>,
  restart: boolean,
  replaced: string | undefined,
): Step<Memo> {
  const remember = (wrote: string): Memo => ({ stirredAt, wrote, ...(replaced && { replaced }) });
  if (restart) {
    // Whole seconds, rounded up: Argo Rollouts spares a pod that was created in the second given.
    const restartAt = new Date((Math.floor(now / 1000) + 1) * 1000).toISOString().replace('.000', '');
    const patch = { spec: { restartAt } };
    return {
      action: 'write',
      target: owner,
      patch,
      summary: 'Requested a restart',
      memo: remember(restartAt),
    };
  }
  const isOursAlone = owner.type.kind === 'Rollout' && (owner.state.update?.state !== 'failed' || own);
  return {
    action: 'write',
    target: holder,
    patch: { spec: { template: { metadata: { annotations: { [TOKEN_ANNOTATION]: token } } } } },
    summary: holder === owner ? 'Requested a rollout' : `Requested a rollout through ${nameOf(holder)}`,
    memo: { ...remember(token), ...(isOursAlone && { own: { generation: holder.state.generation + 1 } }) },
  };
}

function reverted(target: Resource, restart: boolean): Step<Memo> {
  const field = restart ? 'spec.restartAt' : `the pod template's annotation ${TOKEN_ANNOTATION}`;
  return {
    action: 'failed',
    reason: 'Reverted',
    message:
      `The trigger on ${nameOf(target)} was reverted, so pods may keep the old content. ` +
      `Make whatever manages it ignore ${field}, then run gitops-resync trigger.`,
  };
}
