import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type ChainEdge, chainOfAudit } from '../../../src/render/html/chain.ts';
import { type Box, MOST_BOXES, MOST_PICTURES, picturesOf } from '../../../src/render/html/fold.ts';
import { fleetAudit, MadeUpEstate, OLD_PODS, smallAudit } from '../../support/pages/reports.ts';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const statesOf = ({ nodes }: Box) => new Set(nodes.map(({ state }) => state));
const hasArrow = (arrows: ChainEdge[], start: Box, end: Box) =>
  arrows.some(({ from, to }) => from === start.id && to === end.id);
const placesIn = (box: Box, arrows: ChainEdge[]) => box.nodes.map(({ id }) => [id, { box, arrows }] as const);
const boxesOf = (audit: ReturnType<typeof smallAudit>) =>
  picturesOf(chainOfAudit(audit)).map(({ boxes }) =>
    boxes.map(({ nodes }) => `${nodes.length} ${nodes[0].kind} ${nodes[0].state ?? ''}`.trim()).sort(),
  );

describe('folding', () => {
  test('leaves a small chain as it is', () => {
    const audit = smallAudit();
    const [{ boxes, arrows }] = picturesOf(chainOfAudit(audit));
    expect([boxes.length, arrows.length]).toEqual([audit.nodes.length, audit.edges.length]);
  });

  test('makes one box of the same object in 500 clusters, and another of those that are behind', () => {
    expect(boxesOf(fleetAudit())).toEqual([
      [
        ...['1 ExternalSecret Current', '1 Provider key', '1 Secret', '3 Deployment Stale'],
        ...['497 Deployment Current', '500 Bundle Current', '500 Deployment Current'],
        ...['500 ExternalSecret Current', '500 Secret'],
      ],
    ]);
  });

  test('keeps the names of the few stale ones among many readers', () => {
    const estate = new MadeUpEstate();
    const db = estate.add('Secret:shop:db');
    for (const index of range(200))
      estate.add(`Deployment:shop:app-${index}`, [db], { finding: index < 2 ? OLD_PODS : undefined });
    expect(boxesOf(estate.audit(db))).toEqual([
      ['1 Deployment Stale', '1 Deployment Stale', '1 Secret', '198 Deployment Current'],
    ]);
  });

  test('draws what is not linked apart, the worst first, and folds what is too much into the last picture', () => {
    const estate = new MadeUpEstate();
    for (const index of range(MOST_PICTURES + 99))
      estate.add(`Deployment:team-${index}:web`, [estate.add(`Secret:team-${index}:db`)], {
        finding: index === 99 ? OLD_PODS : undefined,
      });
    const pictures = boxesOf(estate.audit());
    expect(pictures).toHaveLength(MOST_PICTURES);
    expect(pictures[0]).toEqual(['1 Deployment Stale', '1 Secret']);
    expect(pictures.at(-1)).toEqual(['100 Deployment Current', '100 Secret']);
  });

  test('loses no node, link or verdict of any graph, and stays within the limit', () => {
    const node = fc.record({
      ...{ role: fc.constantFrom('producer', 'owner', 'workload'), kind: fc.stringMatching(/^[A-Z]$/) },
      ...{ namespace: fc.constant('shop'), name: fc.stringMatching(/^[a-d]$/) },
      cluster: fc.constantFrom(undefined, 'north', 'south'),
      state: fc.constantFrom(undefined, 'Current', 'Stale', 'Unknown'),
    });
    const graphs = [
      fc.array(node, { minLength: 1, maxLength: 150, size: 'max' }),
      fc.array(fc.tuple(fc.nat(), fc.nat()), { maxLength: 200, size: 'max' }),
    ] as const;
    const property = fc.property(...graphs, (made, pairs) => {
      const nodes = made.map((each, index) => ({ ...each, id: `n${index}` }));
      const edges = pairs.map((pair) => {
        const [from, to] = pair.map((index) => nodes[index % nodes.length].id);
        return { from, to, type: 'reads' };
      });
      const pictures = picturesOf({ nodes, edges });
      const places = pictures.flatMap(({ boxes, arrows }) => boxes.flatMap((box) => placesIn(box, arrows)));
      expect(places.map(([id]) => id).sort()).toEqual(nodes.map(({ id }) => id).sort());
      for (const { boxes } of pictures) {
        expect(boxes.length).toBeLessThanOrEqual(MOST_BOXES);
        expect(boxes.filter((box) => statesOf(box).size > 1)).toEqual([]);
      }
      const placeOf = new Map(places);
      const lost = edges.filter((edge) => {
        const [start, end] = [placeOf.get(edge.from)!, placeOf.get(edge.to)!];
        return start.box !== end.box && !hasArrow(start.arrows, start.box, end.box);
      });
      expect(lost).toEqual([]);
    });
    fc.assert(property, { numRuns: 50 });
  });
});
