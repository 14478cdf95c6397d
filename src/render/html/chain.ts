// What a page draws and lists, whichever command it is for.
import type { KnownAs } from '../../adapter.ts';
import type { AuditReport, ReportNode } from '../../audit/report.ts';
import type { GraphReport } from '../../query/graph.ts';
import { once } from '../../runtime/remembered.ts';
import { type Markup, markup } from './markup.ts';

/** The worst first. Each has a sign as well as a colour, for readers and printers without colours. */
export const TONES = { bad: '✕', unsure: '?', busy: '…', good: '✓', plain: '' } as const;
export type Tone = keyof typeof TONES;

const TONE_OF_STATE: Record<string, Tone> = {
  ...{ Stale: 'bad', Failed: 'bad', Blocked: 'bad', Unknown: 'unsure' },
  ...{ Pending: 'busy', Resyncing: 'busy', Current: 'good' },
};

export interface ChainNode {
  id: string;
  role: string;
  kind: string;
  namespace: string;
  name: string;
  cluster?: string;
  /** An audit's verdict, or a record's phase. */
  state?: string;
  reason?: string;
  message?: string;
  named?: boolean;
  pods?: ReportNode['pods'];
}

export interface ChainEdge {
  from: string;
  to: string;
  type: string;
  dashed?: boolean;
}

export interface Chain {
  nodes: ChainNode[];
  edges: ChainEdge[];
}

export function toneOf({ state = '' }: Pick<ChainNode, 'state'>): Tone {
  return TONE_OF_STATE[state] ?? 'plain';
}

/** The lower, the worse. */
export function rankOf(node: Pick<ChainNode, 'state'>): number {
  return Object.keys(TONES).indexOf(toneOf(node));
}

export function badge(state: string, text = state): Markup {
  const tone = toneOf({ state });
  return markup`<span class="badge ${tone}"><i aria-hidden="true">${TONES[tone]}</i>${text}</span>`;
}

/** Gives a node the name that people know it by. */
function asKnown<T extends { knownAs?: KnownAs }>({ knownAs, ...node }: T): Omit<T, 'knownAs'> {
  return { ...node, ...knownAs };
}

export function chainOfAudit({ nodes, edges }: AuditReport): Chain {
  return {
    nodes: nodes.map(({ verdict, ...node }) => asKnown({ ...node, state: verdict })),
    edges: edges.map((edge) => ({ ...edge, dashed: edge.knownBy === 'value' })),
  };
}

export function chainOfGraph({ nodes, edges }: GraphReport): Chain {
  return {
    nodes: nodes.map(({ type, phase, ...node }) => asKnown({ ...node, role: type, state: phase })),
    edges: edges.map((edge) => ({ ...edge, dashed: edge.passive })),
  };
}

export function groupsOf<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) once(groups, JSON.stringify(keyOf(item)), () => []).push(item);
  return [...groups.values()];
}

export function distinct<T>(items: readonly (T | undefined)[]): T[] {
  return [...new Set(items)].filter((item) => item !== undefined);
}

/** As in "2 old, 3 current", summed over the workloads. Empty if there are no pods. */
export function podsOf(nodes: ChainNode[]): string {
  return Object.entries({ old: 'old', new: 'current', notReady: 'not ready' })
    .map(([field, label]) => ({
      label,
      count: nodes.reduce((sum, { pods }) => sum + (pods?.[field as keyof typeof pods] ?? 0), 0),
    }))
    .flatMap(({ count, label }) => (count > 0 ? `${count} ${label}` : []))
    .join(', ');
}
