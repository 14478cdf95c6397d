import type { Phase } from '../api/resync.ts';
import type { GraphReport, Node } from '../query/graph.ts';
import { titleOf } from '../inspect/owner.ts';

const COLOURS: Partial<Record<Phase, string>> = {
  Pending: '#b8860b',
  Resyncing: '#1e6fd9',
  Blocked: '#cc2222',
  Failed: '#cc2222',
};

const SHAPES: Record<Node['type'], { mermaid: [string, string]; dot: string }> = {
  'provider-key': { mermaid: ['[(', ')]'], dot: 'cylinder' },
  producer: { mermaid: ['[/', '/]'], dot: 'parallelogram' },
  source: { mermaid: ['([', '])'], dot: 'ellipse' },
  owner: { mermaid: ['[', ']'], dot: 'box' },
  workload: { mermaid: ['[[', ']]'], dot: 'component' },
  object: { mermaid: ['(', ')'], dot: 'note' },
  target: { mermaid: ['{{', '}}'], dot: 'hexagon' },
};

export function toMermaid({ nodes, edges }: GraphReport): string[] {
  const quote = (text: string) =>
    `"${text.replace(/[^\w ./,()-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
  const shape = (node: Node) => {
    const text = quote(captionOf(node));
    const [open, close] = SHAPES[node.type].mermaid;
    return open + text + close;
  };
  return [
    'flowchart LR',
    ...nodes.map((node) => `  ${node.id}${shape(node)}`),
    ...edges.map(
      ({ from, to, label, passive }) =>
        `  ${from} ${passive ? '-.->' : '-->'}${label ? `|${quote(label)}|` : ''} ${to}`,
    ),
    ...nodes.flatMap(({ id, phase }) =>
      phase && COLOURS[phase] ? `  style ${id} stroke:${COLOURS[phase]},stroke-width:2px` : [],
    ),
  ];
}

export function toDot({ nodes, edges }: GraphReport): string[] {
  const attributes = (pairs: Record<string, string | undefined>) => {
    const set = Object.entries(pairs).flatMap(([name, value]) =>
      value ? `${name}="${value.replace(/["\\]/g, '\\$&')}"` : [],
    );
    return set.length > 0 ? ` [${set.join(', ')}]` : '';
  };
  return [
    'digraph resync {',
    '  rankdir=LR;',
    ...nodes.map(
      (node) =>
        `  ${node.id}${attributes({ label: captionOf(node), shape: SHAPES[node.type].dot, color: node.phase && COLOURS[node.phase] })};`,
    ),
    ...edges.map(
      ({ from, to, label, passive }) =>
        `  ${from} -> ${to}${attributes({ label, style: passive ? 'dashed' : undefined })};`,
    ),
    '}',
  ];
}

function captionOf({ label, knownAs: known, phase }: Node): string {
  const title = known ? titleOf(known, known) : label;
  return phase && phase !== 'Current' ? `${title} (${phase})` : title;
}
