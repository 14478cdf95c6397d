// An ESLint rule: each part of the program imports only the parts below it.
import { dirname, relative, resolve, sep } from 'node:path';

const root = resolve(import.meta.dirname, '..');
const CONTRACT = 'src/adapter.ts';
const REGISTRY = 'adapters/index.ts';
const OPTIONS = 'adapters/options.ts';
const parts = (...folders) => [CONTRACT, ...['runtime', ...folders].map((folder) => `src/${folder}/`)];
const BELOW_MANAGER = [
  'api',
  'kube',
  'telemetry',
  'notify',
  'rollout',
  'plan',
  'scheduler',
  'cache',
  'verify',
  'controller',
  'config',
];
const BELOW_QUERIES = ['api', 'kube', 'helm', 'graph', 'rollout', 'plan', 'cache', 'config', 'verify'];

/** What each part may import besides itself and libraries. The first name that fits a path is its part. */
const ALLOWED = {
  [CONTRACT]: ['src/contract/'],
  'src/contract/': [],
  [REGISTRY]: [CONTRACT, 'adapters/'],
  [OPTIONS]: [CONTRACT, 'adapters/'],
  'adapters/': [CONTRACT],
  'src/runtime/': [CONTRACT],
  'src/kube/': parts(),
  'src/telemetry/': parts(),
  'src/api/': [...parts(), 'src/kube/resources.ts'],
  'src/notify/': parts('telemetry'),
  'src/rollout/': [...parts('api'), 'src/kube/resource-version.ts'],
  'src/plan/': [...parts('api', 'rollout'), 'src/kube/resource-version.ts'],
  'src/scheduler/': parts('api'),
  'src/helm/': parts(),
  'src/graph/': parts('api'),
  'src/cache/': parts('api', 'kube', 'helm', 'graph'),
  'src/verify/': parts('api', 'kube', 'helm', 'cache', 'graph', 'search'),
  'src/search/': parts('api', 'kube', 'helm', 'graph'),
  'src/controller/': parts(
    'api',
    'kube',
    'graph',
    'rollout',
    'plan',
    'cache',
    'scheduler',
    'verify',
    'telemetry',
  ),
  'src/config/': [...parts('api', 'rollout', 'telemetry', 'notify'), REGISTRY, OPTIONS],
  'src/inspect/': [...parts(...BELOW_QUERIES), 'src/manager/setup.ts', REGISTRY],
  'src/collect/': parts(...BELOW_QUERIES, 'inspect', 'search'),
  'src/query/': parts(...BELOW_QUERIES, 'inspect', 'collect'),
  'src/audit/': parts(...BELOW_QUERIES, 'inspect', 'search', 'collect'),
  'src/ops/': parts(...BELOW_QUERIES, 'inspect', 'search', 'collect', 'audit', 'query'),
  'src/render/': parts('api', 'graph', 'verify', 'inspect', 'audit', 'query'),
  'src/manager/': [...parts(...BELOW_MANAGER), REGISTRY],
  'src/cli/': [
    ...parts(...BELOW_MANAGER, 'manager', 'graph', 'search', 'inspect', 'audit', 'query', 'ops', 'render'),
    'src/collect/',
    REGISTRY,
    OPTIONS,
    'package.json',
  ],
};

/** What a part may import types from as well. */
const TYPES_ONLY = { 'src/cache/': 'src/plan/', 'src/render/': 'src/ops/' };

function pathOf(file) {
  return relative(root, file).replaceAll(sep, '/');
}

function partOf(path) {
  return Object.keys(ALLOWED).find((part) => path.startsWith(part)) ?? path;
}

export default {
  meta: {
    type: 'problem',
    schema: [],
    messages: { direction: '{{from}} must not import {{to}}. It may import: {{allowed}}.' },
  },
  create(context) {
    const from = partOf(pathOf(context.filename));
    const allowed = ALLOWED[from] ?? [];
    const check = ({ source, importKind }) => {
      if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
      const to = pathOf(resolve(dirname(context.filename), source.value));
      if (allowed.includes(to) || [from, ...allowed].includes(partOf(to))) return;
      if (importKind === 'type' && TYPES_ONLY[from] === partOf(to)) return;
      const data = { from, to, allowed: [...allowed, 'libraries'].join(', ') };
      context.report({ node: source, messageId: 'direction', data });
    };
    return {
      'ImportDeclaration, ImportExpression, TSImportType, ExportNamedDeclaration, ExportAllDeclaration':
        check,
    };
  },
};
