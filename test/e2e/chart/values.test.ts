// What the chart renders, and that it keeps up with the program.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { builtInAdapters } from '../../../adapters/index.ts';
import manifest from '../../../package.json' with { type: 'json' };
import { ADAPTER_OPTIONS, RUN_OPTIONS } from '../../../src/config/options.ts';
import { resolveConfig } from '../../../src/config/resolve.ts';
import {
  CHART,
  chartFile,
  configOf,
  DEFINITION,
  helm,
  ofKind,
  only,
  render,
} from '../../support/chart/chart.ts';
import { lacks, ROOT } from '../../support/cluster/binaries.ts';
import { parseManifests } from '../../support/cluster/crds.ts';
import { temporaryFolder } from '../../support/program/processes.ts';
import { resyncCrd } from '../../support/program/program.ts';

const OPTIONS = { ...RUN_OPTIONS, ...ADAPTER_OPTIONS };
const SCHEMA = JSON.parse(chartFile('values.schema.json'));
const WINDOW = {
  kind: 'allow',
  schedule: '*/30 22 * JAN-MAR MON-FRI',
  duration: '4h',
  timeZone: 'Europe/Berlin',
};
const POLICY = {
  ...{
    name: 'production',
    namespaces: ['shop'],
    approval: true,
    skew: '30m',
    trustRemoteHealth: true,
    windows: [WINDOW],
  },
  clusterSelector: { matchExpressions: [{ key: 'env', operator: 'In', values: ['prod'] }] },
  waves: [{ selector: { matchLabels: { tier: '1.10' } }, soak: '5m', maxUpdate: 2 }, { maxUpdate: '25%' }],
};
const SWITCHES = [
  'externalSecrets',
  'vaultSecrets',
  'sealedSecrets',
  'certManager',
  'reflector',
  'replicator',
  'kyverno',
  'fluxOperator',
];
const eachSwitch = (value) => Object.fromEntries(SWITCHES.map((name) => [name, value]));
/** Values that have the name of their option, none at its default. */
const SAME_NAME = {
  ...{ namespaces: ['a', '123'], excludeNamespaces: ['no'], namespaceSelector: 'team in (a, b)' },
  ...{ optIn: true, allowCrossNamespace: true, hold: true, dryRun: true, leaderElect: true },
  ...{ debounce: '1.5s', maxDelay: '1m30s', minInterval: 0, deleteGrace: '1s', confirmTimeout: '1h' },
  ...{ verify: 'repair', namespaceAnnotations: false, policies: [POLICY] },
  ...{ rate: 0.5, burst: 2_000_000, logLevel: 'debug', logFormat: 'pretty' },
  ...{ notifySecret: 'webhook', notifyFormat: 'slack', notifyOn: ['failed'] },
  ...{ leaseName: 'lease', controllerNamespace: 'home', kubeconfig: '/etc/other/config', context: 'other' },
};

/** The options as the program understands the rendered file. */
function understood(config: object) {
  const file = join(temporaryFolder('config'), 'config.yaml');
  writeFileSync(file, JSON.stringify(config));
  return resolveConfig({ config: file }, {});
}

describe.skipIf(lacks('helm')).concurrent('the chart', () => {
  test("passes Helm's lint", async () => {
    expect(await helm(['lint', '--strict', CHART], {})).toMatchObject({ code: 0 });
  });

  test("has the program's version and CRD", async () => {
    const { version } = manifest;
    expect(parse(chartFile('Chart.yaml'))).toMatchObject({ version, appVersion: version });
    const [crd] = ofKind(await render(), 'CustomResourceDefinition');
    const fix = 'run: gitops-resync crd > charts/gitops-resync/files/crd.yaml';
    const printed = await resyncCrd();
    expect(parse(chartFile('files/crd.yaml')), fix).toEqual(printed);
    expect({ ...crd, metadata: { name: crd.metadata.name } }).toEqual(printed);
  });

  test("has the program's defaults, but for those of a pod", async () => {
    const pod = { controllerNamespace: 'system', leaderElect: true, listen: ':8080', logFormat: 'json' };
    expect(understood(configOf(await render()))).toEqual(understood(pod));
  });

  test('takes a switch that is missing, as under --reuse-values, to be on', async () => {
    const policies = [{ name: 'all' }];
    const [missing, usual] = [
      await render({ policies, adapters: eachSwitch(null) }),
      await render({ policies }),
    ];
    expect(missing).toEqual(usual);
  });

  test('refuses an approval that is left empty', async () => {
    await expect(render({ policies: [{ name: 'all', approval: null }] })).rejects.toThrow('approval');
  });

  test('reaches every option of the program', async () => {
    const argocdPlugins = [{ plugin: 'values', sources: ['secret/shared#values.yaml'] }];
    const fleet = { strategy: 'deployment', maxBystanders: 0, localCluster: 'a/b', downstream: true };
    const adapters = {
      fleet: { enabled: false, ...fleet },
      flux: { enabled: false },
      ...eachSwitch({ enabled: false }),
      argocd: { enabled: false, plugins: argocdPlugins, globalProjects: ['none'] },
      workloads: { enabled: true, all: true, reloaderAnnotations: false },
      custom: [{ ...DEFINITION, resource: 'reports' }],
      plugins: { inline: 'export default [];' },
      pluginPaths: ['/app/own.mjs'],
    };
    const inside = { fleet: { managementKubeconfig: { secretName: 'management', key: 'value' } } };
    const { fleetManagementKubeconfig } = configOf(await render({ adapters: inside }));
    const config = configOf(await render({ ...SAME_NAME, port: 9090, adapters }));
    const resolved = understood({ ...config, fleetManagementKubeconfig });
    expect(resolved).toEqual(
      understood({
        ...SAME_NAME,
        ...{ fleet: false, fleetStrategy: 'deployment', fleetMaxBystanders: 0, fleetLocalCluster: 'a/b' },
        ...{ fleetDownstream: true, fleetManagementKubeconfig: '/etc/fleet-management/value', flux: false },
        ...{ argocd: false, argocdPlugins, argocdGlobalProjects: ['none'], customAdapters: [DEFINITION] },
        ...{ workloads: true, workloadsAll: true, reloaderAnnotations: false, listen: ':9090' },
        ...eachSwitch(false),
        plugin: ['/app/own.mjs', '/etc/gitops-resync/inline.mjs'],
      }),
    );
    const defaults = understood({});
    const unreached = Object.keys(OPTIONS).filter(
      (name) => JSON.stringify(resolved[name]) === JSON.stringify(defaults[name]),
    );
    expect(unreached).toEqual([]);
  });

  test.for(['logLevel', 'logFormat', 'notifyFormat'])("offers the program's choices of %s", (name) => {
    expect(SCHEMA.properties[name].enum).toEqual(OPTIONS[name].choices);
  });

  test('closes every map of its values that is not free-form', () => {
    const open = (node, path: string): string[] =>
      Object.entries<any>(node).flatMap(([key, child]) => [
        ...(key === 'properties' && node.additionalProperties !== false ? [path] : []),
        ...(child && typeof child === 'object' ? open(child, `${path}/${key}`) : []),
      ]);
    expect(open(SCHEMA, '')).toEqual([]);
  });

  test.for([
    [{ replicaCount: 3 }, 'replicaCount'],
    [{ adapters: { flxu: { enabled: false } } }, 'flxu'],
    [{ adapters: { flux: { enabled: 'false' } } }, 'enabled'],
    [{ adapters: { custom: [DEFINITION] } }, 'resource'],
    [{ resources: { limits: { memroy: '1Gi' } } }, 'memroy'],
    [{ debounce: 5 }, 'debounce'],
    [{ debounce: '5 seconds' }, 'debounce'],
    [{ namespaces: 'a,b' }, 'namespaces'],
    [{ prometheusRule: { disabled: ['NoSuchAlert'] } }, 'disabled'],
    [{ image: { repository: 'localhost:5000/app:1' } }, 'repository'],
    [{ image: { repository: '' } }, 'build and push one'],
    [{ leaderElect: false }, 'set leaderElect=true or replicas=1'],
    [{ serviceAccount: { create: false } }, 'set serviceAccount.name'],
    [{ adapters: only({}) }, 'enable at least one'],
    [{ adapters: { workloads: { all: true } } }, 'also set adapters.workloads.enabled'],
    [{ adapters: { fleet: { strategy: 'owner', managementKubeconfig: { secretName: 'a' } } } }, 'GitRepos'],
    [{ adapters: { fleet: { downstream: true, managementKubeconfig: { secretName: 'a' } } } }, 'drop one'],
    [
      {
        namespaces: ['a'],
        adapters: { custom: [{ ...DEFINITION, resource: 'reports', clusterScoped: true }] },
      },
      'records are in system',
    ],
  ] as const)('rejects %j', async ([values, message]) => {
    await expect(render(values)).rejects.toThrow(message);
  });

  test.for([
    [{ name: 'Prod' }, 'name'],
    [{ wave: [] }, 'wave'],
    [{ namespaces: [] }, 'namespaces'],
    [{ selector: { team: 'a' } }, 'team'],
    [{ selector: { matchLabels: { team: 'a b' } } }, 'team'],
    [{ selector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }, 'values'],
    [{ waves: [{ soak: 5 }] }, 'soak'],
    [{ waves: [{ maxUpdate: 0 }] }, 'maxUpdate'],
    [{ waves: [{ maxUpdate: '120%' }] }, 'maxUpdate'],
    [{ waves: [{ maxUpdate: 1 }, {}] }, 'has no selector'],
    [{ windows: [{ ...WINDOW, kind: 'open' }] }, 'kind'],
    [{ windows: [{ ...WINDOW, schedule: '0 0 22 * * 1' }] }, 'schedule'],
    [{ windows: [{ ...WINDOW, schedule: '0 25 * * *' }] }, 'schedule'],
    [{ windows: [{ ...WINDOW, duration: '0s' }] }, 'duration'],
    [{ windows: [{ ...WINDOW, timeZone: 'Berlin' }] }, 'timeZone'],
  ] as const)('refuses a policy with %j, as the program does', async ([mistake, words]) => {
    const policies = [{ ...POLICY, ...mistake }];
    await expect(render({ policies })).rejects.toThrow(words);
    expect(() => understood({ policies })).toThrow(words);
  });

  test('lets egress reach DNS, also on OpenShift, and the API server, also through Rancher', async () => {
    const [{ spec }] = ofKind(await render({ networkPolicy: { enabled: true } }), 'NetworkPolicy');
    const ports = spec.egress.flatMap(({ ports }) => ports.map(({ port }) => port));
    expect(ports).toEqual(expect.arrayContaining([53, 5353, 443, 444, 6443]));
  });

  test('sets the variables for a proxy, and none without one', async () => {
    const envOf = async (values: object) =>
      ofKind(await render(values), 'Deployment')[0].spec.template.spec.containers[0].env;
    const extraEnv = [{ name: 'TZ', value: 'UTC' }];
    expect(await envOf({})).toBeUndefined();
    expect(await envOf({ proxy: { https: 'http://proxy:3128' }, extraEnv })).toEqual([
      { name: 'HTTPS_PROXY', value: 'http://proxy:3128' },
      { name: 'NO_PROXY', value: '.svc,.cluster.local' },
      ...extraEnv,
    ]);
  });

  test('passes the settings of its pod on', async () => {
    const digest = `sha256:${'a'.repeat(64)}`;
    const placement = {
      ...{ imagePullSecrets: [{ name: 'pull' }], priorityClassName: 'high', nodeSelector: { pool: 'a' } },
      ...{ tolerations: [{ operator: 'Exists' }], affinity: { nodeAffinity: {} } },
      topologySpreadConstraints: [{ maxSkew: 1 }],
    };
    const [env, volume, mount] = [
      { name: 'A', value: '1' },
      { name: 'ca' },
      { name: 'ca', mountPath: '/ca' },
    ];
    const objects = await render({
      ...placement,
      ...{ extraEnv: [env], extraVolumes: [volume], extraVolumeMounts: [mount], port: 9090 },
      ...{ commonLabels: { team: 'a' }, podLabels: { tier: 'b' }, podAnnotations: { note: 'c' } },
      image: { repository: 'localhost:5000/app', tag: '1', digest },
    });
    const container = { image: `localhost:5000/app@${digest}`, env: [env], ports: [{ containerPort: 9090 }] };
    expect(ofKind(objects, 'Deployment')[0].spec.template).toMatchObject({
      metadata: { labels: { team: 'a', tier: 'b' }, annotations: { note: 'c' } },
      spec: {
        ...placement,
        volumes: [{}, volume],
        containers: [{ ...container, volumeMounts: [{}, mount] }],
      },
    });
    expect(objects.filter(({ metadata }) => metadata.labels.team !== 'a')).toEqual([]);
  });

  test('selects its own pods in the Service, the budget and the NetworkPolicy', async () => {
    const objects = await render(
      { networkPolicy: { enabled: true }, serviceMonitor: { enabled: true } },
      '1',
    );
    const spec = (kind: string) => ofKind(objects, kind)[0].spec;
    const matchLabels = { 'app.kubernetes.io/name': 'gitops-resync', 'app.kubernetes.io/instance': '1' };
    expect(spec('Deployment').template.metadata.labels).toMatchObject(matchLabels);
    expect(ofKind(objects, 'Service')[0].metadata.labels).toMatchObject(matchLabels);
    expect(spec('Service')).toMatchObject({ selector: matchLabels, ports: [{ name: 'http' }] });
    expect(spec('ServiceMonitor')).toMatchObject({
      selector: { matchLabels },
      endpoints: [{ port: 'http' }],
    });
    expect(spec('PodDisruptionBudget')).toMatchObject({ selector: { matchLabels }, maxUnavailable: 1 });
    expect(spec('NetworkPolicy')).toMatchObject({
      podSelector: { matchLabels },
      ingress: [{ ports: [{ port: 8080 }] }],
    });
  });

  test('admits nobody when networkPolicy.metricsFrom is empty', async () => {
    const objects = await render({ networkPolicy: { enabled: true, metricsFrom: [] } });
    const [{ spec }] = ofKind(objects, 'NetworkPolicy');
    expect([spec.policyTypes, spec.ingress]).toEqual([['Ingress', 'Egress'], undefined]);
  });

  test.for(['install', 'operate', 'security', 'rollouts'])(
    'takes the values that docs/%s.md shows',
    async (page) => {
      const blocks = readFileSync(join(ROOT, `docs/${page}.md`), 'utf8').match(/(?<=^```yaml\n)[^`]+/gm)!;
      for (const block of blocks) {
        const values = understood(configOf(await render(parse(block))));
        expect(builtInAdapters.flatMap((module) => module.create(values))).not.toEqual([]);
      }
    },
  );

  test.for([
    ['fleet', ([{ data }]) => parse(data['values.yaml'])],
    ['flux', ([, { spec }]) => spec.values],
    ['argocd', ([{ spec }]) => spec.source.helm.valuesObject],
  ] as const)('takes the values of the example for %s', async ([tool, valuesOf]) => {
    const objects = parseManifests(readFileSync(join(ROOT, `examples/install/${tool}.yaml`), 'utf8'));
    const config = configOf(await render(valuesOf(objects as any)));
    expect(['fleet', 'flux', 'argocd'].filter((name) => config[name])).toEqual([tool]);
  });
});
