import type { Option } from '../../src/adapter.ts';

export const title = 'Argo CD';

export const options = {
  argocd: { type: 'boolean', default: true, description: 'track Argo CD Applications and ApplicationSets' },
  argocdPlugins: {
    type: 'structure',
    description: 'the sources that Applications read, by plugin name or label selector',
  },
  argocdGlobalProjects: {
    type: 'list',
    placeholder: 'names',
    description:
      'the AppProjects whose sync windows other projects inherit, or "none"; unset, any may be one',
  },
} as const satisfies Record<string, Option>;
