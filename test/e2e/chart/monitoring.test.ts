import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Metrics } from '../../../src/telemetry/metrics.ts';
import { chartFile, ofKind, render } from '../../support/chart/chart.ts';
import { lacks, ROOT } from '../../support/cluster/binaries.ts';
import { run, temporaryFolder } from '../../support/program/processes.ts';
import { lacksTool, testTool } from '../../support/program/test-tools.ts';

const CASES = join(import.meta.dirname, 'alert-cases.yaml');
const CENSUS = { leader: true, queueDepth: 0, oldestUndeliveredSeconds: 0 };
const manual = readFileSync(join(ROOT, 'docs/operate.md'), 'utf8');

async function rulesFor(values: object, prometheusRule = {}) {
  const objects = await render({ ...values, prometheusRule: { enabled: true, ...prometheusRule } });
  return ofKind(objects, 'PrometheusRule')[0].spec.groups[0].rules;
}

async function promtool(args: string[], rules: object[]) {
  const cwd = temporaryFolder('rules');
  writeFileSync(join(cwd, 'rules.yaml'), JSON.stringify({ groups: [{ name: 'all', rules }] }));
  copyFileSync(CASES, join(cwd, 'cases.yaml'));
  const { code, stdout, stderr } = await run(testTool('promtool'), args, { cwd });
  expect(code, stdout + stderr).toBe(0);
}

describe.skipIf(lacks('helm')).concurrent('monitoring', () => {
  let rules: any[], queries: string[], exported: string[];

  beforeAll(async () => {
    rules = await rulesFor({});
    const objects = await render({ grafanaDashboard: { enabled: true } });
    const { data } = objects.find(({ metadata }) => metadata.labels.grafana_dashboard === '1')!;
    queries = JSON.parse(data['gitops-resync.json']).panels.flatMap(({ targets }) =>
      targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '5m')),
    );
    const text = await new Metrics().render({
      ...CENSUS,
      owners: [],
      unwatched: [],
      stoppedRollouts: [],
      clusters: [],
    });
    exported = [...text.matchAll(/^# TYPE (\w+)/gm)].map(([, name]) => name);
  });

  describe.skipIf(lacksTool('promtool'))('promtool', () => {
    test('accepts the alert rules', () => promtool(['check', 'rules', 'rules.yaml'], rules));

    test('sees each alert fire when it should, and only then', () =>
      promtool(['test', 'rules', 'cases.yaml'], rules));

    test("accepts the dashboard's queries", () => {
      const recorded = queries.map((expr, index) => ({ record: `panel:${index}`, expr }));
      return promtool(['check', 'rules', 'rules.yaml'], recorded);
    });
  });

  test('every alert has a case, a row in the manual and a way to be disabled', () => {
    const names = rules.map(({ alert }) => alert);
    const fired = parse(readFileSync(CASES, 'utf8'))
      .tests.flatMap(({ alert_rule_test = [] }) => alert_rule_test)
      .filter(({ exp_alerts }) => exp_alerts);
    expect(fired.map(({ alertname }) => alertname)).toEqual(names);
    expect(names.filter((name) => !manual.includes(`| \`${name}\``))).toEqual([]);
    const { properties } = JSON.parse(chartFile('values.schema.json'));
    expect(properties.prometheusRule.properties.disabled.items.enum).toEqual(names);
  });

  test('alerts and dashboard use only metrics that the program has', () => {
    const text = [...queries, ...rules.map(({ expr }) => expr)].join(' ');
    const used = [...text.matchAll(/(\w+?)(_bucket)?\{/g)].map(([, name]) => name);
    expect([...new Set(used)].sort()).toEqual([...exported].sort());
  });

  test('the manual has a row for every metric', () => {
    const rows = exported.map((name) => `| \`${name.replace('gitops_resync_', '')}\``);
    expect(rows.filter((row) => !manual.includes(row))).toEqual([]);
  });

  test('a freeze and `disabled` leave alerts out, and alertLabels reach the rest', async () => {
    const settings = { disabled: ['GitopsResyncBlocked'], alertLabels: { team: 'platform' } };
    const left = await rulesFor({ hold: true }, settings);
    const gone = rules.filter(({ alert }) => !left.some((rule) => rule.alert === alert));
    expect(gone.map(({ alert }) => alert)).toEqual(['GitopsResyncBlocked', 'GitopsResyncChangeUndelivered']);
    expect(left.filter(({ labels }) => labels.team !== 'platform')).toEqual([]);
  });
});
