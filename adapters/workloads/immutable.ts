import type { Done, Request, Stop } from '../../src/adapter.ts';
import type { Subject } from './describe.ts';
import { isIdle } from './state.ts';

/**
 * A kubelet stops watching an immutable source, and serves what it has for as long as any of its pods uses that
 * name. So new pods prove nothing about a source that has replaced an immutable one. Undefined if there is none.
 */
export function doubtImmutable({ owner, holder }: Subject, request: Request): Stop | Done | undefined {
  const source = request.immutable.find(({ kind, namespace, name }) =>
    holder.state.template.uses.some(
      (use) => use.kind === kind && use.name === name && namespace === holder.namespace,
    ),
  );
  if (!source || isIdle(owner.state)) return undefined;
  const doubt = `${source.kind} ${source.name} was immutable and has been created anew, so a node may have given the new pods the old content.`;
  // A person may have emptied the nodes in a way that the counts did not show, and needs a way to end the request.
  if (request.manual)
    return { action: 'done', reason: 'Applied', message: `The pods were replaced. ${doubt}` };
  const remedy =
    'Give it another name and change the workload to that, or scale all its readers to zero and back.';
  return { action: 'blocked', reason: 'ImmutableSource', message: `${doubt} ${remedy}` };
}
