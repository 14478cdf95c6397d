// Where each box and each arrow of a picture goes.
import * as dagre from '@dagrejs/dagre';
import type { ChainEdge } from './chain.ts';

/** What the page has room for, in CSS pixels. */
const ROOM = 1120;
const MARGIN = 12;

export interface Size {
  width: number;
  height: number;
}

/** `x` and `y` are those of the centre. */
export interface Rectangle extends Size {
  x: number;
  y: number;
}

export interface Layout extends Size {
  boxes: Map<string, Rectangle>;
  /** SVG paths, in the order of the arrows. */
  paths: string[];
}

/** The library's own types do not resolve under Node's rules for modules. */
interface Graph {
  setGraph(settings: object): void;
  setNode(id: string, size: Size): void;
  setEdge(from: string, to: string, settings: object): void;
  graph(): Size;
  node(id: string): Rectangle;
  edge(from: string, to: string): { points: { x: number; y: number }[] };
}
const { Graph, layout } = dagre as { Graph: new () => Graph; layout: (graph: Graph) => void };

/** From left to right, unless that is too wide for the page and from the top down is narrower. */
export function layOut(sizes: ReadonlyMap<string, Size>, arrows: ChainEdge[]): Layout {
  const across = layOutTowards('LR', sizes, arrows);
  if (across.width <= ROOM * 1.1) return across;
  const down = layOutTowards('TB', sizes, arrows);
  return down.width < across.width ? down : across;
}

function layOutTowards(rankdir: 'LR' | 'TB', sizes: ReadonlyMap<string, Size>, arrows: ChainEdge[]): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir, nodesep: 16, edgesep: 10, ranksep: 48, marginx: MARGIN, marginy: MARGIN });
  for (const [id, size] of sizes) graph.setNode(id, { ...size });
  for (const { from, to } of arrows) graph.setEdge(from, to, {});
  layout(graph);

  const [along, beside, extent] =
    rankdir === 'LR' ? (['x', 'y', 'width'] as const) : (['y', 'x', 'height'] as const);
  const boxes = new Map([...sizes.keys()].map((id) => [id, graph.node(id)]));
  // The boxes of a rank get one extent, so that arrows bend only in the gaps between ranks.
  const ranks = new Map<number, number>();
  for (const box of boxes.values()) ranks.set(box[along], Math.max(box[extent], ranks.get(box[along]) ?? 0));
  for (const box of boxes.values()) box[extent] = ranks.get(box[along]) ?? box[extent];

  const point = (a: number, b: number) => (along === 'x' ? [a, b] : [b, a]).map(Math.round).join(' ');
  const paths = arrows.map(({ from, to }) => {
    const [start, end] = [boxes.get(from), boxes.get(to)] as [Rectangle, Rectangle];
    const direction = Math.sign(end[along] - start[along]);
    const half = (at: number) => (direction * (ranks.get(at) ?? 0)) / 2;
    const { points } = graph.edge(from, to);
    const passed = points.slice(1, -1).filter((each) => ranks.has(each[along]));
    // An arrow that leads back keeps clear of the one that leads forth.
    const shift = direction < 0 ? 12 : 0;
    let [a, b] = [start[along] + half(start[along]), start[beside] + shift];
    let path = `M${point(a, b)}`;
    for (const next of [...passed, end]) {
      const isEnd = next === end;
      const [entry, side] = [next[along] - half(next[along]), next[beside] + (isEnd ? shift : 0)];
      const straight = entry - (isEnd ? 8 * direction : 0);
      const middle = (a + straight) / 2;
      path += `C${point(middle, b)} ${point(middle, side)} ${point(straight, side)}`;
      [a, b] = [isEnd ? entry : next[along] + half(next[along]), side];
      path += `L${point(a, b)}`;
    }
    return path;
  });
  const { width, height } = graph.graph();
  return { width: Math.ceil(width), height: Math.ceil(height), boxes, paths };
}
