// An ESLint rule: each part of the program imports only the parts below it.
import { dirname, relative, resolve, sep } from 'node:path';

const root = resolve(import.meta.dirname, '..');
const CONTRACT = 'src/adapter.ts';
const REGISTRY = 'adapters/index.ts';
const BASE = [CONTRACT, 'src/telemetry/', 'src/kube/'];

/** What each part may import besides itself and libraries. The first name that fits a path is its part. */
const ALLOWED = {
  [CONTRACT]: [],
  [REGISTRY]: [CONTRACT, 'adapters/'],
  'adapters/': [CONTRACT],
  'src/telemetry/': [CONTRACT, 'src/kube/errors.ts'],
  'src/kube/': [CONTRACT, 'src/telemetry/'],
  'src/sources/': BASE,
  'src/engine/': [...BASE, 'src/sources/'],
  'src/inspect/': [...BASE, 'src/sources/', 'src/engine/'],
  'src/cli/': [...BASE, 'src/sources/', 'src/engine/', 'src/inspect/', REGISTRY, 'package.json'],
};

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
    const check = ({ source }) => {
      if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
      const to = pathOf(resolve(dirname(context.filename), source.value));
      if (allowed.includes(to) || [from, ...allowed].includes(partOf(to))) return;
      const data = { from, to, allowed: [...allowed, 'libraries'].join(', ') };
      context.report({ node: source, messageId: 'direction', data });
    };
    return {
      'ImportDeclaration, ImportExpression, TSImportType, ExportNamedDeclaration, ExportAllDeclaration':
        check,
    };
  },
};
