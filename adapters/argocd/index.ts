import type { AdapterModule } from '../../src/adapter.ts';
import { applicationSet } from './application-set.ts';
import { applicationKind } from './application.ts';
import { parsePluginRules } from './plugin-rules.ts';
import { appProject } from './project.ts';
import { options, title } from './options.ts';

export const argocd: AdapterModule<typeof options> = {
  title,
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
