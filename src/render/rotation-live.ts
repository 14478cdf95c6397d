// The live view of a rotation: the chain with the state of each object, and what still blocks the revocation.
import type { AuditReport, ReportNode } from '../audit/report.ts';
import { abridged } from '../runtime/abridged.ts';
import { once } from '../runtime/remembered.ts';
import { treeLines } from './audit.ts';
import { fitted } from './rotation.ts';
import { ageOf, printable } from './text.ts';

/** The empty line above the tree, the count of hidden lines, two lines of blockers, and the cursor's. */
const OTHER_ROWS = 5;
const SHORTEST_NAME = 24;

interface State {
  text: string;
  /** It is dropped first where there is no room. */
  reason?: string;
  colour?: 'green' | 'yellow' | 'red';
}

export interface Terminal {
  rows: number;
  columns: number;
  paint: (colour: NonNullable<State['colour']>, text: string) => string;
}

/** These are Current only because the new content has yet to reach what they read. */
function waitingOf({ nodes, edges }: AuditReport): Set<string> {
  const children = new Map<string, string[]>();
  for (const { from, to, type } of edges) if (type !== 'pushes') once(children, from, () => []).push(to);
  const behind = nodes.filter(({ role, verdict }) => role === 'producer' && verdict && verdict !== 'Current');
  const waiting = new Set(behind.map(({ id }) => id));
  for (const id of waiting) for (const child of children.get(id) ?? []) waiting.add(child);
  return waiting;
}

function stateOf({ pods, syncedAt, verdict, reason }: ReportNode, isWaiting: boolean): State | undefined {
  if (!verdict) return undefined;
  if (verdict === 'Current' && isWaiting && !pods?.notReady) return { text: 'waits for the sync' };
  const isDone = verdict === 'Current' && !pods?.notReady;
  const counts = Object.entries({ old: pods?.old, new: pods?.new, 'not ready': pods?.notReady })
    .flatMap(([state, count]) => (count ? `${count} ${state}` : []))
    .join(', ');
  const synced = syncedAt && `${isDone ? '' : 'last '}synced ${ageOf(syncedAt)} ago`;
  return {
    text: (counts && `pods ${counts}`) || (synced ?? verdict),
    reason: verdict === 'Current' ? undefined : reason,
    colour: isDone ? 'green' : verdict === 'Stale' ? 'red' : 'yellow',
  };
}

function lineOf(name: string, state: State | undefined, { columns, paint }: Terminal): string {
  const cut = (room: number) => (name.length > room ? `${name.slice(0, Math.max(0, room - 1))}…` : name);
  if (!state) return cut(columns);
  const full = state.reason ? `${state.text} (${state.reason})` : state.text;
  const text = name.length + 2 + full.length <= columns ? full : state.text;
  const room = columns - 2 - text.length;
  if (room < Math.min(name.length, SHORTEST_NAME)) return cut(columns);
  return `${cut(room)}: ${state.colour ? paint(state.colour, text) : text}`;
}

/** Fits the terminal, since what has scrolled out of it cannot be drawn again. What is done is hidden first. */
export function liveTree(audit: AuditReport, terminal: Terminal): string[] {
  const waiting = waitingOf(audit);
  const states: (State | undefined)[] = [];
  const names = treeLines(audit, (node) => {
    states.push(stateOf(node, waiting.has(node.id)));
    return '';
  });
  const urgencyOf = (index: number) => ['green', undefined, 'yellow', 'red'].indexOf(states[index]?.colour);
  const kept = [...names.keys()]
    .sort((a, b) => urgencyOf(b) - urgencyOf(a))
    .slice(0, Math.max(1, terminal.rows - OTHER_ROWS))
    .sort((a, b) => a - b);
  const hidden = names.length - kept.length;
  return [
    ...kept.map((index) => lineOf(printable(names[index] ?? ''), states[index], terminal)),
    ...(hidden > 0 ? [`and ${hidden} more`] : []),
  ];
}

/** At most two lines. `doing` stands for the blockers while there are none. */
export function blockingLines({ conclusion, nodes }: AuditReport, doing: string, columns: number): string[] {
  const titles = [...new Set(conclusion.blockers.map(({ title }) => title))];
  const unready = nodes.filter(({ pods }) => pods?.notReady).length;
  const pods =
    unready > 0 && `pods of ${unready} ${unready > 1 ? 'workloads' : 'workload'} that are not ready`;
  const choices = [3, 2, 1].map((most) => {
    const what = abridged(titles, most) || pods || doing;
    return fitted(printable(`Still blocks the revocation: ${what}`), columns);
  });
  return choices.find((lines) => lines.length <= 2) ?? choices.at(-1)?.slice(0, 2) ?? [];
}
