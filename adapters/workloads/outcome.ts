import { describeCommand, type Resource, type Step } from '../../src/adapter.ts';
import type { Stage } from './progress.ts';
import { PAUSED_AT } from './reloader.ts';
import type { Workload } from './state.ts';

/** What a rollout's stage means for the request. `cause` ends the sentence of a success. */
export function outcomeOf(owner: Resource<Workload>, stage: Stage, cause: string): Step<never> {
  const where = `${owner.name} -n ${owner.namespace}`;
  const details = `See: ${describeCommand(owner)}`;
  const blocked = (message: string): Step<never> => ({ action: 'blocked', reason: stage, message });
  const failed = (message: string): Step<never> => ({ action: 'failed', reason: stage, message });
  switch (stage) {
    case 'Complete':
      return { action: 'done', reason: 'Deployed', message: `Every pod was replaced ${cause}.` };
    case 'Rolling':
      return { action: 'progress', reason: 'RollingOut', message: `The pods are being replaced. ${details}` };
    case 'TimedPause':
      return {
        action: 'wait',
        indefinite: true,
        reason: stage,
        message: 'The Rollout is in a pause that ends by itself. Some pods still have the old content.',
      };
    case 'Paused':
      return blocked(pausedMessage(owner, where));
    case 'AwaitingPromotion':
      return blocked(`Some pods keep the old content until you run: kubectl argo rollouts promote ${where}`);
    case 'OnDelete':
      return blocked('The update strategy is OnDelete. Delete each pod to give it the new content.');
    case 'Partitioned':
      return blocked(
        'Pods below the partition keep the old content. Lower spec.updateStrategy.rollingUpdate.partition to 0.',
      );
    case 'ProgressDeadlineExceeded':
      return failed(`The new pods did not become available within the progress deadline. ${details}`);
    case 'Degraded':
      return failed(`Argo Rollouts reports the Rollout as Degraded. ${details}`);
  }
}

function pausedMessage({ type, state }: Resource<Workload>, where: string): string {
  const who = state.reloader?.[PAUSED_AT] ? 'Reloader left it paused' : 'It is paused';
  const resume = type.kind === 'Rollout' ? 'argo rollouts promote' : 'rollout resume deployment';
  return `${who}, so its pods keep the old content until you run: kubectl ${resume} ${where}`;
}
