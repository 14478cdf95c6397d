import { expect, test } from 'vitest';
import { rotationsOf } from '../../../src/query/rotations.ts';
import { rotationLines } from '../../../src/render/rotations.ts';

/** `db` is read by `canary` and `web`, which renders `env`. `twin` has the same provider key as `db`. */
const links = {
  above: (source) => new Set(source === 'env' ? ['g/Release/ns/web'] : []),
  areSiblings: (a, b) => [a, b].sort().join() === 'db,twin',
  hasProducer: (source) => source === 'twin',
  isCanary: ({ name }) => name === 'canary',
};

function row(second: number, name: string, source: string | undefined, fields: object = {}): any {
  const owner = { group: 'g', kind: 'Release', namespace: 'ns', name };
  const at = new Date(second * 1000).toISOString();
  return { at, owner, source, cause: 'Change', outcome: 'Deployed', seconds: 10, open: false, ...fields };
}
const waiting = (reason: string) => ({ open: true, seconds: undefined, outcome: `Blocked (${reason})` });
const remark = (cause: string, fields = {}) => ({ cause, seconds: 0, ...fields });

test.each([
  [
    'a canary, an approval, a later wave and what that renders',
    [
      row(0, 'canary', 'db', { seconds: 40 }),
      row(1, 'web', 'db', { seconds: 700 }),
      row(20, 'canary', 'db', remark('Approval', { by: 'ana' })),
      row(20, 'web', undefined, remark('Approval', { by: 'ana' })),
      row(695, 'pods', 'env', { seconds: 30 }),
    ],
    ['deployed: written approved canary rendered deployed'],
  ],
  [
    'a halt, and the correction a moment later',
    [
      row(0, 'canary', 'db', { outcome: 'UpgradeFailed', seconds: 30 }),
      row(0, 'web', 'db', { outcome: 'RolloutHalted', seconds: 30 }),
      row(5, 'canary', 'db', remark('Failure', { outcome: 'UpgradeFailed' })),
      row(6, 'web', 'db', remark('Halt', { outcome: 'RolloutHalted' })),
      row(30, 'canary', 'db'),
      row(30, 'web', 'db', { seconds: 20 }),
    ],
    ['halted: written failed halted dropped', 'deployed: written canary deployed'],
  ],
  [
    'a later wave that waits through a bad write, and gets only the correction',
    [
      row(0, 'canary', 'db', { outcome: 'UpgradeFailed', seconds: 30 }),
      row(0, 'web', 'db', { seconds: 90 }),
      row(6, 'web', 'db', remark('Halt', { outcome: 'RolloutHalted' })),
      row(30, 'canary', 'db'),
    ],
    ['halted: written halted failed dropped', 'deployed: written canary deployed'],
  ],
  [
    'a sibling that syncs later, twice',
    [row(0, 'web', 'db'), row(900, 'other', 'twin'), row(1800, 'other', 'twin')],
    ['deployed: written synced deployed', 'deployed: synced deployed'],
  ],
  [
    'a rendered source that changes long after the deploy, and an unrelated one',
    [row(0, 'web', 'db'), row(1, 'web', 'cache'), row(500, 'pods', 'env')],
    ['deployed: written deployed', 'deployed: written deployed', 'deployed: written deployed'],
  ],
  [
    'a change of unknown time that still waits, and a trigger',
    [
      row(0, 'web', 'db', { noticed: true, ...waiting('AwaitingApproval') }),
      row(9, 'other', undefined, { cause: 'Trigger' }),
    ],
    ['under way: noticed waiting', 'deployed: asked deployed'],
  ],
])('%s', (_, rows, expected) => {
  const rotations = rotationsOf(rows, links);
  expect(rotations.map(({ state, steps }) => `${state}: ${steps.map(({ step }) => step).join(' ')}`)).toEqual(
    expected,
  );
});

test('the text marks what is only told, and what was only noticed', () => {
  const rows = [
    row(0, 'web', 'db', { noticed: true, keys: ['password'] }),
    row(2, 'web', 'db', remark('Approval', { by: 'ana' })),
  ];
  expect(rotationLines(rotationsOf(rows, links))).toEqual([
    'db, 1970-01-01T00:00:00Z: deployed in 10s',
    expect.stringContaining('STEP'),
    expect.stringMatching(/00:00Z +noticed +db \(password\); it may have been written earlier$/),
    expect.stringMatching(
      /00:02Z +approved +Release ns\/web, by ana \(as told by the command, not proven\)$/,
    ),
    expect.stringMatching(/00:10Z +deployed +Release ns\/web: Deployed$/),
  ]);
});
