// The chain as inline SVG.
import { titleOfRow } from '../audit.ts';
import { abridged } from '../../runtime/abridged.ts';
import { badge, type Chain, type ChainNode, distinct, podsOf, rankOf, toneOf, TONES } from './chain.ts';
import { type Box, type Folded, picturesOf } from './fold.ts';
import { layOut, type Rectangle, type Size } from './layout.ts';
import { counted, type Markup, markup } from './markup.ts';

/** The text is monospaced, so its width is known without a browser. In CSS pixels, as in the style sheet. */
const FONTS = {
  kind: { advance: 6.7, height: 15 },
  name: { advance: 7.9, height: 17 },
  detail: { advance: 6.7, height: 15 },
  state: { advance: 6.7, height: 15 },
};
const PADDING = 10;
const MOST_TEXT_WIDTH = 190;

interface Line {
  font: keyof typeof FONTS;
  text: string;
}

export function chainSection(chain: Chain, meaningOfDashes: string): Markup | false {
  const pictures = picturesOf(chain);
  const states = distinct(chain.nodes.toSorted((a, b) => rankOf(a) - rankOf(b)).map(({ state }) => state));
  const has = (test: (picture: Folded) => boolean) => pictures.some(test);
  const legend = [
    ...states.map((state) => badge(state)),
    markup`<span>Arrows point the way that content travels.</span>`,
    has(({ arrows }) => arrows.some(({ dashed }) => dashed)) && markup`<span>${meaningOfDashes}</span>`,
    has(({ arrows }) => arrows.some(({ type }) => type === 'redeploys')) &&
      markup`<span>A dotted one leads to what a trigger redeploys.</span>`,
    has(({ boxes }) => boxes.some(({ nodes }) => nodes.length > 1)) &&
      markup`<span>A stack stands for alike objects, which the table names.</span>`,
  ];
  return (
    pictures.length > 0 &&
    markup`<section id="chain"><h2>Chain</h2><p class="legend">${legend}</p>${pictures.map(picture)}</section>`
  );
}

function picture({ boxes, arrows }: Folded, index: number): Markup {
  const lines = new Map(boxes.map(({ id, nodes }) => [id, linesOf(nodes)]));
  const sizes = new Map([...lines].map(([id, each]) => [id, sizeOf(each)]));
  const { width, height, paths, boxes: places } = layOut(sizes, arrows);
  const drawnArrows = arrows.map(
    ({ type, dashed }, at) =>
      markup`<path class="arrow${dashed && ' dashed'}${type === 'redeploys' && ' dotted'}" d="${paths[at]}" marker-end="url(#head${index})"><title>${type}</title></path>`,
  );
  const drawnBoxes = boxes.map((box) =>
    drawBox(box, lines.get(box.id) ?? [], places.get(box.id) as Rectangle),
  );
  const count = boxes.reduce((sum, { nodes }) => sum + nodes.length, 0);
  return markup`
<figure><svg${width > 700 && markup` class="wide"`} role="img" aria-label="A chain of ${counted(count, 'object')}, which the table lists" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<marker id="head${index}" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
${drawnArrows}${drawnBoxes}</svg></figure>`;
}

function drawBox({ nodes }: Box, lines: Line[], { x, y, width, height }: Rectangle): Markup {
  const [first] = nodes as [ChainNode];
  const tone = toneOf(first);
  const frame = (offset: number) =>
    markup`<rect x="${offset}" y="${offset}" width="${width}" height="${height}" rx="8"/>`;
  let baseline = PADDING - 5;
  const texts = lines.map(
    ({ font, text }) =>
      markup`<text class="${font}" x="${PADDING}" y="${(baseline += FONTS[font].height)}">${text}</text>`,
  );
  const sign =
    tone !== 'plain' &&
    markup`<circle cx="${width - 6}" cy="4" r="10"/><text class="sign" x="${width - 6}" y="8.5">${TONES[tone]}</text>`;
  // The inner svg cuts off letters that are wider than reckoned.
  return markup`
<g class="box ${tone}${first.named && ' named'}" transform="translate(${Math.round(x - width / 2)} ${Math.round(y - height / 2)})"><title>${abridged(nodes.map(titleOfRow))}</title>${nodes.length > 1 && frame(4)}${frame(0)}<svg width="${width - 2}" height="${height}">${texts}</svg>${sign}</g>`;
}

function linesOf(nodes: ChainNode[]): Line[] {
  const [first] = nodes as [ChainNode];
  const summary = (field: 'kind' | 'name' | 'namespace' | 'cluster' | 'reason') => {
    const values = distinct(nodes.map((node) => node[field] || undefined));
    return values.length > 1 ? counted(values.length, field) : values[0];
  };
  const names = distinct(nodes.map(({ name }) => name));
  const clusters = distinct(nodes.map(({ cluster }) => cluster ?? ''));
  const [namespace, pods] = [summary('namespace'), podsOf(nodes)];
  const cluster = clusters.length > 1 ? counted(clusters.length, 'cluster') : clusters[0];
  // A provider key's name is "KEY in STORE".
  const [, key, store] = (first.role === 'provider-key' && /^(.*) (in .*)$/.exec(first.name)) || [];
  return [
    ...wrap('kind', `${nodes.length > 1 ? `${nodes.length} × ` : ''}${summary('kind')}`, 2),
    ...wrap('name', key ?? first.name, 2),
    ...wrap('detail', names.length > 1 ? `and ${counted(names.length - 1, 'other name')}` : store, 2),
    ...wrap('detail', namespace && `in ${namespace}`, 1),
    ...wrap('detail', cluster && `on ${cluster}`, 1),
    ...wrap('detail', pods && `pods: ${pods}`, 2),
    ...wrap(
      'state',
      toneOf(first) === 'good' ? '' : distinct([first.state, summary('reason')]).join(': '),
      2,
    ),
  ];
}

/** Breaks after a separator where it can. What is too long loses its middle, since names tend to differ at the end. */
function wrap(font: Line['font'], text: string | undefined, most: number): Line[] {
  const columns = Math.floor(MOST_TEXT_WIDTH / FONTS[font].advance);
  const piece = new RegExp(`.{1,${columns}}$|.{1,${columns - 1}}[-./ ]|.{${columns}}`, 'gsu');
  const pieces: string[] = text?.match(piece) ?? [];
  const end = `…${[...(text ?? '')].slice(1 - columns).join('')}`;
  const shown = pieces.length > most ? [...pieces.slice(0, most - 1), end] : pieces;
  return shown.map((each) => ({ font, text: each }));
}

function sizeOf(lines: Line[]): Size {
  const widths = lines.map(({ font, text }) => [...text].length * FONTS[font].advance);
  return {
    width: Math.ceil(Math.max(90, ...widths)) + 2 * PADDING + 4,
    height: lines.reduce((sum, { font }) => sum + FONTS[font].height, 2 * PADDING - 2),
  };
}
