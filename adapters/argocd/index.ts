import type { AdapterModule } from '../../src/adapter.ts';
import { applicationSet } from './application-set.ts';
import { applicationKind } from './application.ts';
import { parsePluginRules } from './plugin-rules.ts';
import { appProject } from './project.ts';

const options = {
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
} as const;

export const argocd: AdapterModule<typeof options> = {
  title: 'Argo CD',
  options,
  create(values) {
    if (!values.argocd) return [];
    const rules = parsePluginRules(values.argocdPlugins);
    return [
      {
        name: 'argocd',
        owners: [applicationKind(rules, values.argocdGlobalProjects), applicationSet],
        related: [appProject],
        annotations: { 'argocd-sync': ['auto', 'always', 'never'] },
      },
    ];
  },
};
