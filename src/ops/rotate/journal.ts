// What has happened in a rotation, with its times.
import { timestamp } from '../../api/resync.ts';
import type { Round } from '../../audit/audit.ts';
import type { AuditReport } from '../../audit/report.ts';
import { type GraphNode, titleOfNode } from '../../graph/model.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Change } from './contents.ts';
import type { RotationEvent, RotationStep } from './report.ts';

export interface RotationListener {
  onEvent?: (event: RotationEvent) => void;
  /** After each look at the cluster. */
  onRound?: (audit: AuditReport) => void;
}

export class Journal {
  readonly events: RotationEvent[] = [];
  readonly source: string;
  readonly startedAt: number;
  /** The last one. */
  round: Round;
  readonly #clock: Clock;
  readonly #listener: RotationListener;
  readonly #said = new Set<string>();
  /** The owners and workloads that have been seen behind, and have yet to be seen with the new content. */
  readonly #behind = new Set<string>();

  constructor(first: Round, startedAt: number, listener: RotationListener) {
    [this.round, this.startedAt, this.#listener] = [first, startedAt, listener];
    this.#clock = first.estate.inspector.clock;
    const [root, ...others] = first.roots.map(({ node }) => titleOfNode(node));
    this.source = `${root}${others.length > 0 ? ` and ${others.length} more` : ''}`;
  }

  say(step: RotationStep, message: string, marks?: Pick<RotationEvent, 'routine'>): void {
    const event = { at: timestamp(this.#clock.now()), step, message, ...marks };
    this.events.push(event);
    this.#listener.onEvent?.(event);
  }

  sayOnce(step: RotationStep, message: string, marks?: Pick<RotationEvent, 'routine'>): void {
    if (this.#said.size < this.#said.add(message).size) this.say(step, message, marks);
  }

  show(round: Round, { sources }: Change): void {
    this.round = round;
    const node = (id: string) => round.estate.graph.nodes.get(id) as GraphNode;
    for (const id of sources)
      this.sayOnce('sync', `${titleOfNode(node(id))} has new content.`, { routine: true });
    for (const [id, { verdict }] of round.findings) {
      const { role } = node(id);
      if (role !== 'owner' && role !== 'workload') continue;
      if (verdict !== 'Current') this.#behind.add(id);
      else if (!round.judged.get(id)?.pods.notReady && this.#behind.delete(id))
        this.sayOnce(
          'deliver',
          `${titleOfNode(node(id))} ${role === 'owner' ? 'has deployed' : 'runs on'} the new content.`,
          { routine: true },
        );
    }
    this.#listener.onRound?.(round.report);
  }
}
