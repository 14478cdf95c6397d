import { describe, expect, test } from 'vitest';
import { auditPage, rotationPage } from '../../../src/render/html/page.ts';
import { unknown } from '../../../src/verify/finding.ts';
import { fleetAudit, MadeUpEstate, OLD_PODS, rotationOf, smallAudit } from '../../support/pages/reports.ts';

const OCCASION = { subject: 'secret/db', at: '2026-03-04T09:30:00Z' };
const headlineOf = (page: string) => /"conclusion (\w+)"[^]*?<h1>(.*?)</.exec(page)!.slice(1).join(': ');
const sectionsOf = (page: string) => [...page.matchAll(/<section id="(.*?)"/g)].map(([, id]) => id);

describe('the headline', () => {
  const doubt = unknown('MayReread', 'It may have read the file again.');
  test.each([
    [OLD_PODS, true, true, 'bad: Stale: do not revoke yet'],
    [doubt, true, true, 'unsure: Unknown: do not revoke yet'],
    [undefined, true, false, 'unsure: Current, but that proves no rotation'],
    [undefined, true, true, 'good: Everything that was found is Current'],
    [OLD_PODS, false, true, 'bad: Something runs on old content'],
    [doubt, false, true, 'unsure: Something cannot be shown'],
    [undefined, false, false, 'good: Everything that was found is Current'],
  ])('of an audit, case %#', (finding, isNamed, changed, expected) => {
    const estate = new MadeUpEstate();
    const db = estate.add('Secret:shop:db');
    estate.add('Deployment:shop:web', [db], { finding });
    expect(headlineOf(auditPage(estate.audit(isNamed ? db : undefined, { changed }), OCCASION))).toBe(
      expected,
    );
  });

  test('of an audit that found nothing is no all-clear', () => {
    const page = auditPage(new MadeUpEstate().audit(), OCCASION);
    expect([headlineOf(page), sectionsOf(page)]).toEqual([
      expect.stringMatching(/^plain: Found nothing/),
      [],
    ]);
  });

  test('of a rotation follows its result, although the audit is clear', () => {
    const rotation = rotationOf(fleetAudit(2));
    expect(rotation.audit.conclusion.mayRevoke).toBe(true);
    const results = ['revocable', 'failed', 'unchanged', 'unproven', 'interrupted', 'planned'] as const;
    const allowing = results.filter((result) =>
      /^good|can be revoked/.test(headlineOf(rotationPage({ ...rotation, result }))),
    );
    expect(allowing).toEqual(['revocable']);
  });
});

describe('the page', () => {
  test('has the blockers, the picture, the timeline and the table, in that order', () => {
    expect(sectionsOf(rotationPage(rotationOf(smallAudit())))).toEqual([
      'blockers',
      'chain',
      'timeline',
      'objects',
    ]);
  });

  test('of a dry run has the plan in the place of the timeline', () => {
    const page = rotationPage({ ...rotationOf(smallAudit()), result: 'planned' });
    expect(sectionsOf(page)).toEqual(['blockers', 'chain', 'plan', 'objects']);
    expect(page).toMatch(/Needs a person.*made by hand.*Would sync.*ExternalSecret shop\/db \(wave 1\)/);
  });

  test('leaves out where a release differs, because key names can be secret', () => {
    const audit = smallAudit();
    expect(JSON.stringify(audit)).toContain('users.alice');
    expect(auditPage(audit, OCCASION)).not.toContain('alice');
  });

  test('loses no blocker, however many there are', () => {
    const estate = new MadeUpEstate();
    const db = estate.add('Secret:shop:db');
    for (let index = 0; index < 20; index++)
      estate.add(`Deployment:shop:app-${index}`, [db], {
        finding: { ...OLD_PODS, remedy: `Remedy ${index}.` },
      });
    estate.omissions.set('far', { what: 'cluster far', remedy: 'Remedy 20.', blocking: true });
    const page = auditPage(estate.audit(db), OCCASION);
    expect(new Set(page.match(/Remedy \d+\./g)).size).toBe(21);
    expect(page).toMatch(/15 more blockers[^]*id="more-blockers"[^]*Not looked at: cluster far/);
  });

  test('names every one of 500 clusters, and keeps every event', () => {
    const page = rotationPage(rotationOf(fleetAudit(), 500));
    expect(new Set(page.match(/store-\d{3}/g)).size).toBe(500);
    expect(page.match(/ExternalSecret number/g)).toHaveLength(500);
    expect(page).toContain('Those of list 1, without store-007, store-070, store-407<');
    expect(page.length).toBeLessThan(200_000);
  });
});
