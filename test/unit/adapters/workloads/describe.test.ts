import { describe, expect, test } from 'vitest';
import { workloads } from '../../../../adapters/workloads/index.ts';
import { usesOf } from '../../../../src/adapter.ts';
import { configMap, secret } from '../../../support/cluster/objects.ts';
import {
  DEPLOYMENT,
  ENABLED,
  envFrom,
  envKey,
  mounted,
  podTemplate,
  workload,
} from '../../../support/cluster/workloads.ts';

/** `auto` or `secret/auto` for Reloader's long keys. */
function reloader(short: Record<string, string>) {
  const long = (key: string) =>
    key.includes('/') ? key.replace('/', '.reloader.stakater.com/') : `reloader.stakater.com/${key}`;
  return Object.fromEntries(Object.entries(short).map(([key, value]) => [long(key), value]));
}

const SOURCES = {
  Secret: {
    s: {},
    marked: reloader({ match: 'true' }),
    quiet: reloader({ ignore: 'true' }),
    apple: {},
    crab: {},
    synced: {},
  },
  ConfigMap: { c: {}, 'a.b': {}, 'a-b': {} },
};
const CLASSES = { vault: ['synced', 'not-yet'], files: [] };
const providerClass = (name: string) => ({ apiVersion: '', kind: 'SecretProviderClass', metadata: { name } });
const READS = [
  secret('ns', 's', {}),
  secret('ns', 'marked', {}),
  secret('ns', 'quiet', {}),
  configMap('ns', 'c', {}),
];

function describeDeployment(annotations, { template = {}, options = {}, reads = READS.map(envFrom) } = {}) {
  const [adapter] = workloads.create({
    workloads: true,
    workloadsAll: false,
    reloaderAnnotations: true,
    ...options,
  });
  const [type] = adapter.owners;
  const object: any = workload(DEPLOYMENT, 'ns', 'web', {
    reads,
    annotations,
    templateAnnotations: template,
  });
  const own = Object.entries(annotations).map(([key, value]) => [
    key.replace('gitops-resync.io/', ''),
    value,
  ]);
  const classes = Object.entries(CLASSES).map(([name, secrets]) => ({ name, state: { secrets } }));
  const view: any = {
    marks: ({ kind, name }) => SOURCES[kind][name],
    sourceNames: (kind, _, filter) => Object.keys(SOURCES[kind]).filter((name) => filter.accepts(name)),
    get: (_kind, _namespace, name) => classes.find((it) => it.name === name),
    find: ({ kind }) => (kind === 'SecretProviderClass' ? classes : []),
  };
  const state = type.reduce(object, undefined);
  return type.describe(
    { type, namespace: 'ns', name: 'web', annotations: Object.fromEntries(own), state } as any,
    view,
  );
}

/** The names that are followed, or `untracked`. */
function followed(annotations, more?) {
  const description = describeDeployment(annotations, more);
  if (description.optIn === 'required' && description.annotations.enabled !== 'true') return 'untracked';
  return [...new Set(description.references.map(({ name }) => name))].sort().join(' ');
}

describe("Reloader's rules", () => {
  test.for([
    [{}, {}, 'untracked'],
    [{ auto: 'true' }, {}, 'c marked s'],
    [{ auto: 'T' }, {}, 'c marked s'],
    [{ auto: 'yes' }, {}, 'untracked'],
    [{}, { auto: 'true' }, 'c marked s'],
    [{ auto: 'false' }, { auto: 'true' }, 'untracked'],
    [{ 'configmap/auto': 'true' }, {}, 'c'],
    [{ auto: 'true', 'secret/auto': 'false' }, {}, 'c marked s'],
    [{ auto: 'false', 'secret/reload': 'crab' }, {}, 'crab'],
    [{ search: 'true' }, {}, 'marked'],
    [{ search: 'True' }, {}, 'untracked'],
    [{ 'secret/reload': 'crab' }, { 'configmap/reload': 'c', 'secret/reload': 'apple' }, 'c crab'],
    [{ 'secret/reload': ' crab , to-come,quiet' }, {}, 'crab to-come'],
    [{ 'secret/reload': 'app|ab' }, {}, 'apple crab'],
    [{ 'secret/reload': 'ppl.' }, {}, ''],
    [{ 'configmap/reload': 'a.b' }, {}, 'a-b a.b'],
    [{ 'secret/reload': 'c.*,s', 'secrets.exclude/reload': 'crab' }, {}, 's'],
    [{ auto: 'true', 'secrets.exclude/reload': 's, mar.*' }, {}, 'c marked'],
    [{ auto: 'true' }, { 'secrets.exclude/reload': 's' }, 'c marked s'],
    [{ 'secretproviderclass/reload': 'va.*' }, {}, 'synced'],
  ] as const)(
    '%j on the workload and %j on the template follow "%s"',
    ([onWorkload, onTemplate, expected]) => {
      expect(followed(reloader(onWorkload), { template: reloader(onTemplate) })).toBe(expected);
    },
  );

  test.for([
    [{}, { workloadsAll: true }, 'c marked s'],
    [reloader({ auto: 'false' }), { workloadsAll: true }, ''],
    [reloader({ 'secret/auto': 'false' }), { workloadsAll: true }, 'c'],
    [{ ...ENABLED, ...reloader({ auto: 'false', 'secret/reload': 'crab' }) }, {}, 'c crab marked s'],
    [reloader({ auto: 'true' }), { reloaderAnnotations: false }, 'untracked'],
    [reloader({ auto: 'true' }), { reloaderAnnotations: false, workloadsAll: true }, 'untracked'],
    [ENABLED, { reloaderAnnotations: false }, 'c marked quiet s'],
  ] as const)('%j under %j follows "%s"', ([annotations, options, expected]) => {
    expect(followed(annotations, { options })).toBe(expected);
  });

  test.for([
    [{ auto: 'true' }, 'synced'],
    [{ 'secretproviderclass/auto': 'true' }, 'synced'],
    [{ 'secret/auto': 'true' }, ''],
    [{ auto: 'true', 'secretproviderclasses.exclude/reload': 'vault' }, ''],
  ] as const)('%j with a mounted class follows "%s"', ([annotations, expected]) => {
    expect(followed(reloader(annotations), { reads: [mounted(providerClass('vault'))] })).toBe(expected);
  });

  test('a listed source is followed whole, and still required where a pod needs it', () => {
    const reads = [envKey(READS[0], 'k')];
    expect(describeDeployment(reloader({ 'secret/reload': 's,cr.*' }), { reads }).references).toEqual([
      { kind: 'Secret', namespace: 'ns', name: 's', key: 'k' },
      { kind: 'Secret', namespace: 'ns', name: 's', optional: true },
      { kind: 'Secret', namespace: 'ns', name: 'crab', optional: true, discovered: true },
    ]);
  });

  test.for([
    ['cfg[', 'not a valid RE2 pattern'],
    ['mesh/tag', 'can match no name'],
    ['Team-.*', 'can match no name'],
    ['one two', 'can match no name'],
    ['(?=a)a', 'not a valid RE2 pattern'],
    ['a*'.repeat(129), 'longer than 256 characters'],
    ['.{999}.{999}.{999}', 'too large together'],
  ])('the pattern %s is skipped with a warning', ([pattern, problem]) => {
    const { warnings, references } = describeDeployment(reloader({ 'secret/reload': `${pattern},crab` }));
    expect(warnings).toEqual([expect.stringContaining(problem)]);
    expect(references).toMatchObject([{ name: 'crab' }]);
  });

  test('a pattern that would backtrack for ever is answered', () => {
    const reads = [envFrom(secret('ns', `${'a'.repeat(200)}-b`, {}))];
    expect(followed(reloader({ 'secret/reload': '(a+)+' }), { reads })).toBe('');
  });

  test('pause-period is the debounce, unless the workload sets that', () => {
    const pause = reloader({ auto: 'true', 'deployment/pause-period': '5m' });
    expect(describeDeployment(pause).annotations.debounce).toBe('5m');
    expect(describeDeployment({ ...pause, 'gitops-resync.io/debounce': '1s' }).annotations.debounce).toBe(
      '1s',
    );
  });

  test.for([
    ['ReloaderAnnotationsOff', reloader({ auto: 'true' }), { options: { reloaderAnnotations: false } }],
    ['IneffectiveAnnotation', reloader({ auto: 'true' }), { reads: [] }],
    ['IneffectiveAnnotation', reloader({ search: 'true' }), { reads: [envFrom(READS[0])] }],
    [undefined, ENABLED, { reads: [mounted(providerClass('files'))] }],
    ['MisplacedAnnotation', {}, { template: ENABLED }],
    [undefined, reloader({ auto: 'true' }), {}],
  ] as const)('the gap is %s', ([reason, annotations, more]) => {
    expect(describeDeployment(annotations, more as any).gap?.reason).toBe(reason);
  });
});

describe('an annotation without effect', () => {
  const AUTO = { auto: 'true' };

  test.for([
    [{ ...AUTO, ignore: 'true' }, {}, /ignore has no effect on a workload/],
    [{ 'secrets/reload': 's' }, {}, /secrets\.reloader.* is none of Reloader's/],
    [{ search: 'True' }, {}, /"True" counts as false/],
    [{ ...AUTO, 'rollout-strategy': 'restart' }, {}, /no effect on a Deployment, only on a Rollout/],
    [{ 'deployment/pause-period': '5m' }, {}, /no annotation asks for reloads/],
    [{ ...AUTO, 'secrets.exclude/reload': 's,tls-.*' }, {}, /"tls-\.\*" excludes nothing/],
    [AUTO, { 'secrets.exclude/reload': 's' }, /no effect on the pod template\. Move/],
    [{ auto: 'false' }, AUTO, /own annotations decide alone/],
  ] as const)('%j, with %j on the template, is a finding', ([own, template, message]) => {
    const { findings } = describeDeployment(reloader(own), { template: reloader(template) });
    expect(findings).toMatchObject([{ message: expect.stringMatching(message) }]);
  });

  test.for([
    [{ ...AUTO, 'deployment/pause-period': '5m', 'secrets.exclude/reload': 's, a.b' }, {}],
    [{ 'secret/reload': 's' }, { 'configmap/reload': 'c', 'last-reloaded-from': '{}' }],
    [{ search: 'false' }, {}],
  ])('%j, with %j on the template, is none', ([own, template]) => {
    expect(describeDeployment(reloader(own), { template: reloader(template) }).findings).toEqual([]);
  });
});

describe('a volume', () => {
  const items = [
    { key: 'a', path: 'conf/a' },
    { key: 'b', path: 'conf/b' },
    { key: 'c', path: 'config' },
  ];
  const projected = {
    sources: [{ secret: { name: 's', items } }, { configMap: { name: 'c' } }, { downwardAPI: {} }],
  };

  test.for([
    ['that nothing mounts', { secret: { secretName: 's' } }, undefined, ''],
    ['mounted whole', { secret: { secretName: 's' } }, {}, 's'],
    ['with items', { configMap: { name: 'c', items } }, {}, 'c#a c#b c#c'],
    ['by subPath', { secret: { secretName: 's' } }, { subPath: './tls.crt' }, 's#tls.crt'],
    ['by subPath ..data', { secret: { secretName: 's' } }, { subPath: '..data' }, 's'],
    ['by subPathExpr', { secret: { secretName: 's' } }, { subPathExpr: '$(POD)' }, 's'],
    [
      'by the subPath of a folder of items',
      { secret: { secretName: 's', items } },
      { subPath: 'conf' },
      's#a s#b',
    ],
    ['that is projected', { projected }, {}, 's#a s#b s#c c'],
    ['that is projected, by subPath', { projected }, { subPath: 'config' }, 's#c c#config'],
  ] as const)('%s shows the right keys', ([, volume, mount, expected]) => {
    const reading = {
      volumes: [{ name: 'v', ...volume }],
      volumeMounts: mount ? [{ name: 'v', ...mount }] : [],
    };
    const uses = usesOf(podTemplate('web', { initReads: [reading] }) as any);
    expect(uses.map(({ name, key }) => (key ? `${name}#${key}` : name)).join(' ')).toBe(expected);
  });

  test('by subPath needs its source, but not the key', () => {
    const reads = [mounted(READS[0], 'k'), mounted(secret('ns', 'missing', {}), 'k')];
    expect(describeDeployment(ENABLED, { reads }).references.map((it) => it.optional)).toEqual([
      true,
      undefined,
    ]);
  });
});
