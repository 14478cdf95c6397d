// The HTML page, in a real browser.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { auditPage, rotationPage } from '../../../src/render/html/page.ts';
import { stale } from '../../../src/verify/finding.ts';
import { secret } from '../../support/cluster/objects.ts';
import { api, cluster } from '../../support/cluster/shared-cluster.ts';
import { lacksChromium, startChromium } from '../../support/pages/browser.ts';
import { fleetAudit, MadeUpEstate, rotationOf, smallAudit } from '../../support/pages/reports.ts';
import { commandsOf } from '../../support/program/commands.ts';
import { temporaryFolder } from '../../support/program/processes.ts';
import { entryFor, helmRelease } from '../../support/stand-ins/flux/objects.ts';

const OCCASION = { subject: 'secret/db', at: '2026-03-04T09:30:00Z' };
const A4_WIDTH = 688;

function saved(html: string) {
  const path = join(temporaryFolder('page'), 'page.html');
  writeFileSync(path, html);
  return pathToFileURL(path).href;
}

/** A chain of 12 steps, whose PushSecret leads back to the key that it began with. */
function longAudit() {
  const estate = new MadeUpEstate();
  const key = estate.add('Provider key::kv/db in ClusterSecretStore vault');
  let last = estate.add('Secret:shop:db', [estate.add('ExternalSecret:shop:db', [key])]);
  for (const step of [1, 2, 3, 4])
    last = estate.add(`Secret:shop:values-${step}`, [estate.add(`HelmRelease:shop:step-${step}`, [last])]);
  estate.graph.link(estate.add('PushSecret:shop:back', [last]), key, { type: 'pushes', knownBy: 'spec' });
  return estate.audit();
}

/** Boxes that overlap, text that is cut off or tiny, and a page that scrolls sideways. */
function flawsOf(page: Page) {
  return page.evaluate(() => {
    const boxes = [...document.querySelectorAll('.box > rect:last-of-type')].map((rect) => ({
      frame: rect.getBoundingClientRect(),
      texts: [...rect.parentElement!.querySelectorAll(':scope > svg > text')],
    }));
    const flaws = boxes.flatMap(({ frame: a, texts }) => [
      ...boxes
        .filter(
          ({ frame: b }) =>
            a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom,
        )
        .map(() => `overlaps: ${texts[1].textContent}`),
      ...texts
        .filter(
          (text) => text.getBoundingClientRect().right > a.right || text.getBoundingClientRect().height < 6,
        )
        .map((text) => `unreadable: ${text.textContent}`),
    ]);
    return document.documentElement.scrollWidth > innerWidth ? [...flaws, 'scrolls sideways'] : flaws;
  });
}

function luminanceOf(colour: string) {
  const [red, green, blue] = colour
    .match(/\d+/g)!
    .map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

describe.skipIf(lacksChromium())('the HTML page', () => {
  let browser: Browser;
  let page: Page;
  const requests: string[] = [];
  const complaints: string[] = [];
  beforeAll(async () => {
    browser = await startChromium();
    page = await browser.newPage({ offline: true });
    page.on('request', (request) => requests.push(request.url()));
    page.on('console', (message) => complaints.push(message.text()));
  });
  afterAll(() => browser?.close());

  async function open(
    html: string,
    { width = 1280, ...media }: Parameters<Page['emulateMedia']>[0] & { width?: number } = {},
  ) {
    const url = saved(html);
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ media: 'screen', colorScheme: 'light', ...media });
    await page.goto(url);
    expect([requests.splice(0), complaints.splice(0)]).toEqual([[url], []]);
  }

  test.each([
    ['a small estate', smallAudit, 11],
    ['500 clusters', fleetAudit, 9],
    ['a long chain with a loop', longAudit, 12],
  ])('of %s can be read on a desk, a phone and paper', async (_, audit, boxes) => {
    await open(rotationPage(rotationOf(audit())));
    expect(await page.locator('.box').count()).toBe(boxes);
    for (const [width, media] of [
      [1280, 'screen'],
      [390, 'screen'],
      [A4_WIDTH, 'print'],
    ] as const) {
      await page.setViewportSize({ width, height: 900 });
      await page.emulateMedia({ media });
      expect(await flawsOf(page), `${media}, ${width} wide`).toEqual([]);
    }
  });

  test.each([
    ['screen', 'light', false],
    ['screen', 'dark', true],
    ['print', 'dark', false],
  ] as const)(
    'shows each verdict by a colour and a sign, in %s and %s',
    async (media, colorScheme, isDark) => {
      await open(auditPage(smallAudit(), OCCASION), { media, colorScheme });
      const boxes = await page.locator('.box:has(.sign)').evaluateAll((all) =>
        all.map((box) => ({
          sign: box.querySelector('.sign')!.textContent,
          fill: getComputedStyle(box.querySelector('rect')!).fill,
          inks: [...box.querySelectorAll(':scope > svg > text')].map((text) => getComputedStyle(text).fill),
        })),
      );
      expect(
        boxes
          .map(({ sign }) => sign)
          .sort()
          .join(''),
      ).toBe('?✓✓✓✓✕✕');
      expect(new Set(boxes.map(({ fill }) => fill)).size).toBe(3);
      for (const { fill, inks } of boxes) {
        expect(luminanceOf(fill) < 0.5).toBe(isDark);
        for (const ink of inks) {
          const [darker, lighter] = [luminanceOf(fill), luminanceOf(ink)].sort((a, b) => a - b);
          expect((lighter + 0.05) / (darker + 0.05)).toBeGreaterThan(4.5);
        }
      }
    },
  );

  test('keeps names and messages as text', async () => {
    const odd = `</title></text></svg>"'><u>&amp;</u>`;
    const estate = new MadeUpEstate();
    const db = estate.add(`Secret:${odd}:${odd}`, [estate.add(`Provider key::${odd}\u202e in ${odd}`)]);
    estate.add(`${odd}:shop:web`, [db], { cluster: odd, finding: stale(odd, odd, odd) });
    estate.notes.push(odd);
    const rotation = { ...rotationOf(estate.audit(db)), source: odd, summary: odd };
    rotation.events[0].message = odd;
    await open(rotationPage(rotation));
    expect(await page.locator('u').count()).toBe(0);
    expect(await page.title()).toBe(`Rotation of ${odd}`);
    for (const part of ['.conclusion', '.remedy', '#chain', '#timeline', '#objects'])
      expect(await page.locator(part).textContent()).toContain(odd);
    expect(await page.content()).not.toContain('\u202e');
  });

  test('runs no script, even if one is put into it', async () => {
    const html = auditPage(smallAudit(), OCCASION);
    expect(html).not.toMatch(/<script|https?:/);
    await page.goto(saved(`${html}<script>document.title = 'ran'</script>`));
    expect(await page.title()).toBe('Audit of secret/db');
    await expect.poll(() => complaints.join()).toMatch(/Content Security Policy/);
    requests.length = complaints.length = 0;
  });

  test('is what -o html prints, with the exit code of the table and without the value', async () => {
    const namespace = await cluster.namespace();
    const source = await api.create(secret(namespace, 'db', { 'values.yaml': 'password: hunter2' }));
    await api.create(helmRelease(namespace, 'api', [entryFor(source)]));
    const run = commandsOf({ namespace, flags: ['--controller-namespace', namespace] });
    const audit = await run('audit', 'secret/db', '-o', 'html');
    expect(audit.code, audit.stderr).toBe(4);
    expect(audit.stdout).not.toContain('hunter2');
    await open(audit.stdout);
    expect(await page.title()).toBe(`Audit of secret/db in namespace ${namespace}`);
    expect(await page.locator('#blockers').textContent()).toContain(`HelmRelease ${namespace}/api`);
    expect((await page.locator('.box .name').allTextContents()).sort()).toEqual(['api', 'db']);

    const graph = await run('graph', '-n', namespace, '-o', 'html');
    expect(graph.code, graph.stderr).toBe(0);
    expect(graph.stdout).not.toContain('hunter2');
    await open(graph.stdout);
    expect(await page.locator('h1').textContent()).toBe('1 source and 1 reader');
    expect((await page.locator('.box .kind').allTextContents()).sort()).toEqual(['HelmRelease', 'Secret']);
  });
});
