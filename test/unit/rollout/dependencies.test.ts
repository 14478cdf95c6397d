import { expect, test } from 'vitest';
import { CycleFinder } from '../../../src/rollout/dependencies.ts';

/** Owner `n` depends on those in `edges[n]`. */
function graphOf(edges: number[][]) {
  const type = { group: 'example.test', kind: 'Thing' };
  const owners = edges.map((_, name) => ({ type, namespace: 'apps', name: String(name) })) as any[];
  const graph = {
    steps: 0,
    kind: { dependsOn: ({ name }) => (graph.steps++, edges[name].map((other) => owners[other])) },
    view: { get: (_, __, name) => owners[name] },
  } as any;
  return { owners, graph };
}

test.each([
  ['itself', [[0]], '0'],
  ['a ring', [[1], [2], [0]], '2'],
  ['a diamond', [[1, 2], [3], [3], []], undefined],
  ['a ring that it is not part of', [[1], [2], [1]], undefined],
])('an owner that depends on %s', (_, edges, last) => {
  const { owners, graph } = graphOf(edges);
  expect(new CycleFinder().find(owners[0], graph)?.name).toBe(last);
});

test('each link of a long chain is looked at twice in all', () => {
  const { owners, graph } = graphOf(Array.from({ length: 5000 }, (_, link) => (link > 0 ? [link - 1] : [])));
  const cycles = new CycleFinder();
  expect(owners.toReversed().filter((owner) => cycles.find(owner, graph))).toEqual([]);
  expect(graph.steps).toBeLessThan(2 * owners.length);
});

test('an edit that closes a cycle is seen', () => {
  const edges = [[], [0], [1]];
  const { owners, graph } = graphOf(edges);
  const cycles = new CycleFinder();
  expect(cycles.find(owners[2], graph)).toBeUndefined();
  edges[0] = [2];
  cycles.check(owners[0], [owners[2]]);
  expect(cycles.find(owners[0], graph)).toBe(owners[1]);
});
