import { describe, expect, test } from 'vitest';
import { findReferences } from '../../../../adapters/argocd/application-references.ts';
import { generatorSources } from '../../../../adapters/argocd/generator-references.ts';
import { parsePluginRules } from '../../../../adapters/argocd/plugin-rules.ts';

const text = ({ kind, namespace, name, key }) => `${kind} ${namespace}/${name}${key ? `#${key}` : ''}`;

function find(spec, { rules = [], labels = {}, status = {} } = {}) {
  const metadata = { namespace: 'team', name: 'web', labels };
  const app = { metadata, spec: { destination: { namespace: 'prod' }, ...spec }, status };
  return findReferences(app, parsePluginRules(rules));
}

const names = (...args: Parameters<typeof find>) => find(...args).references.map(text);
const valueFile = (file) => ({ source: { helm: { valueFiles: [file] } } });
const avp = (value, backend = 'kubernetessecret') => ({
  source: {
    plugin: {
      name: 'avp',
      env: [
        { name: 'AVP_TYPE', value: backend },
        { name: 'HELM_VALUES', value },
      ],
    },
  },
});

describe('value files', () => {
  test.each([
    ['secret://db', 'Secret default/db#values.yaml'],
    ['cm://apps/db', 'ConfigMap apps/db#values.yaml'],
    ['secret://apps/db/prod.yaml', 'Secret apps/db#prod.yaml'],
    ['secret://$ARGOCD_APP_NAMESPACE/${ARGOCD_APP_NAME}-values', 'Secret prod/web-values#values.yaml'],
  ])('%s is %s', (file, expected) => {
    expect(names(valueFile(file))).toEqual([expected]);
    expect(find(valueFile(file)).references[0].declared).toBe(true);
  });

  test.each([
    'values.yaml',
    '$values/db.yaml',
    'secrets://db.yaml',
    'secrets+age-import-kubernetes://a/b#c?d',
  ])('%s is no reference', (file) => expect(find(valueFile(file))).toEqual({ references: [], warnings: [] }));

  test.each(['secret://', 'secret://a/b/c/d', 'cm://a//c', 'secret://../x', 'cm://$OTHER'])(
    '%s is a mistake',
    (file) => {
      expect(find(valueFile(file))).toEqual({
        references: [],
        warnings: [expect.stringContaining('NAMESPACE/NAME')],
      });
    },
  );

  test('sources override source, and a repeated reference counts once', () => {
    const sources = ['secret://a', 'secret://b', 'secret://a'].map((file) => valueFile(file).source);
    expect(find({ ...valueFile('secret://c'), sources }).references.map(({ name }) => name)).toEqual([
      'a',
      'b',
    ]);
  });
});

describe('placeholders', () => {
  test.each([
    ['<path:db#user>', ['Secret argocd/db#user']],
    ['<path:apps:db#user#2>', ['Secret apps/db#user']],
    ['a: <path:db#a | base64encode>, b: <path:db#b>', ['Secret argocd/db#a', 'Secret argocd/db#b']],
    ['<user> <path:db>', []],
  ])('%s', (value, expected) => expect(names(avp(value))).toEqual(expected));

  test('are found in every form of parameter', () => {
    const parameters = [{ string: '<path:a#k>' }, { array: ['<path:b#k>'] }, { map: { x: '<path:c#k>' } }];
    const rules = [{ plugin: 'avp', avpBackend: 'kubernetessecret' }];
    expect(names({ source: { plugin: { name: 'avp', parameters } } }, { rules })).toHaveLength(3);
  });

  test("the Application's backend overrides the config file's", () => {
    const rules = [{ plugin: 'avp', avpBackend: 'kubernetessecret' }];
    expect(find(avp('<path:db#user>', 'vault'), { rules })).toEqual({ references: [], warnings: [] });
  });

  test('a path that no Secret can have is reported without quoting it', () => {
    const found = find(avp('<path:kv/hunter2#user>'));
    expect(found).toEqual({ references: [], warnings: [expect.not.stringContaining('hunter2')] });
  });
});

describe('argocdPlugins', () => {
  const plugin = { source: { plugin: { name: 'mine' } } };

  test("names sources in the Application's namespace or any other, on the operator's authority", () => {
    const rules = [
      { plugin: 'mine', sources: ['Secrets/a#k', 'cm/other/b'] },
      { plugin: 'theirs', sources: ['cm/c'] },
    ];
    expect(names(plugin, { rules })).toEqual(['Secret team/a#k', 'ConfigMap other/b']);
    expect(find(plugin, { rules }).references.some(({ declared }) => declared)).toBe(false);
  });

  test.each([
    [{}, true],
    [{ matchLabels: { tier: 'web' } }, true],
    [{ matchLabels: { tier: 'web', team: 'red' } }, false],
    [{ matchExpressions: [{ key: 'tier', operator: 'In', values: ['web', 'db'] }] }, true],
    [{ matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['web'] }] }, false],
    [{ matchExpressions: [{ key: 'team', operator: 'NotIn', values: ['red'] }] }, true],
    [{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }, false],
    [{ matchExpressions: [{ key: 'team', operator: 'DoesNotExist' }] }, true],
  ])('selector %j matches tier=web: %s', (selector, matches) => {
    const rules = [{ selector, sources: ['cm/a'] }];
    expect(names(plugin, { rules, labels: { tier: 'web' } })).toHaveLength(matches ? 1 : 0);
  });

  test.each([
    [{ mine: ['secret/a'] }, 'argocdPlugins: expected a list'],
    [[{ sources: ['secret/a'] }], 'argocdPlugins[0]: give "plugin", "selector" or both'],
    [[{ plugin: 'a' }], 'give "sources"'],
    [[{ plugin: 'a', source: ['secret/a'] }], '"source"'],
    [[{ plugin: 'a', sources: ['secret/A'] }], 'argocdPlugins[0].sources[0]: "secret/A"'],
    [
      [{ selector: { matchExpressions: [{ key: 'a', operator: 'In' }] }, sources: ['cm/a'] }],
      'need "values"',
    ],
  ])('refuses %j', (rules, message) => expect(() => parsePluginRules(rules)).toThrow(message));
});

describe('generators', () => {
  const token = { secretName: 'forge', key: 'token' };
  const found = (generator) =>
    generatorSources([generator]).sources.map(({ central, ...source }) =>
      text({ ...source, namespace: central ? 'argocd' : 'own' }),
    );

  test.each([
    [{ plugin: { configMapRef: { name: 'p' } } }, 'ConfigMap argocd/p'],
    [{ clusterDecisionResource: { configMapRef: 'd' } }, 'ConfigMap argocd/d'],
    [{ scmProvider: { gitea: { tokenRef: token } } }, 'Secret own/forge#token'],
    [{ scmProvider: { azureDevOps: { accessTokenRef: token } } }, 'Secret own/forge#token'],
    [{ scmProvider: { bitbucket: { appPasswordRef: token } } }, 'Secret own/forge#token'],
    [{ pullRequest: { bitbucket: { basicAuth: { passwordRef: token } } } }, 'Secret own/forge#token'],
    [{ pullRequest: { bitbucketServer: { bearerToken: { tokenRef: token } } } }, 'Secret own/forge#token'],
    [{ pullRequest: { gitlab: { caRef: { configMapName: 'ca', key: 'pem' } } } }, 'ConfigMap own/ca#pem'],
    [{ pullRequest: { github: { appSecretName: 'app' } } }, 'Secret argocd/app'],
  ])('%j, at every depth', (generator, expected) => {
    const nested = { merge: { generators: [generator] } };
    for (const each of [generator, nested, { matrix: { generators: [nested] } }]) {
      expect(found(each)).toEqual([expected]);
    }
  });

  test('data that only looks like a reference, or has the wrong shape, is none', () => {
    const generators = [
      null,
      'text',
      { list: { elements: [{ tokenRef: token }] } },
      { pullRequest: 'x' },
      { plugin: 1 },
    ];
    expect(found({ matrix: { generators } })).toEqual([]);
  });

  test('a name that a matrix fills in is reported as unresolved', () => {
    const generators = [{ plugin: { configMapRef: { name: '{{name}}' } } }];
    expect(generatorSources(generators)).toEqual({ sources: [], unresolved: true });
  });
});
