import { describe, expect, test } from 'vitest';
import { blockingLines, liveTree } from '../../../src/render/rotation-live.ts';
import { eventLines } from '../../../src/render/rotation.ts';
import { stale } from '../../../src/verify/finding.ts';
import { fleetAudit, MadeUpEstate, smallAudit } from '../../support/pages/reports.ts';

const terminal = (columns: number, rows = 24) => ({ columns, rows, paint: (_, text: string) => text });

describe('the live view', () => {
  test.each([40, 60, 80, 200])('fits %i columns and 24 rows', (columns) => {
    for (const audit of [smallAudit(), fleetAudit(71)]) {
      const lines = ['', ...liveTree(audit, terminal(columns)), ...blockingLines(audit, '', columns)];
      expect(lines.filter((line) => line.length > columns)).toEqual([]);
      expect(lines.length).toBeLessThan(24);
    }
  });

  test('drops the reason before it shortens a name', () => {
    const lineAt = (columns: number) =>
      liveTree(smallAudit(), terminal(columns)).find((line) => line.includes('shop/web'));
    expect(lineAt(80)).toMatch(/Deployment shop\/web: pods 2 old \(PodsOlder\)$/);
    expect(lineAt(45)).toMatch(/Deployment shop\/web: pods 2 old$/);
  });

  test('keeps the few that are behind in sight among 500 clusters', () => {
    const lines = liveTree(fleetAudit(), terminal(80));
    expect(lines.flatMap((line) => /store-\d+(?=: pods 2 old)/.exec(line) ?? [])).toEqual([
      'store-007',
      'store-070',
      'store-407',
    ]);
    expect(lines.at(-1)).toMatch(/^and \d+ more$/);
  });

  test('calls no pod new whose Secret has yet to be synced', () => {
    const estate = new MadeUpEstate();
    const producer = estate.add('ExternalSecret:shop:db', [], { finding: stale('NotSynced', '') });
    const db = estate.add('Secret:shop:db', [producer]);
    estate.add('Deployment:shop:web', [db]);
    expect(liveTree(estate.audit(db), terminal(80)).at(-1)).toMatch(/shop\/web: waits for the sync$/);
  });

  test('says how many blockers it has no room to name', () => {
    expect(blockingLines(smallAudit(), '', 60)).toEqual([
      'Still blocks the revocation: Deployment shop/web, Secret',
      'legacy/db-copy and 1 more',
    ]);
  });
});

test('an event is one line in a pipe, and is broken between words on a terminal', () => {
  const event = {
    at: '2026-03-04T09:30:00Z',
    step: 'deliver' as const,
    message: 'Restarted Deployment reports/exporter-of-orders.',
  };
  expect(eventLines(event)).toEqual([`09:30:00  deliver  ${event.message}`]);
  expect(eventLines(event, 60)).toEqual([
    '09:30:00  deliver  Restarted Deployment',
    '                   reports/exporter-of-orders.',
  ]);
});
