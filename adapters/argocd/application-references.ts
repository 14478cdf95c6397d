/** Finds the sources that an Application's spec names. Plugin settings can hold secrets: only names leave here. */
import type { Reference } from '../../src/adapter.ts';
import { sourcesOf, type Application, type Plugin } from './api.ts';
import { canExist } from './names.ts';
import { matchingRules, type PluginRule } from './plugin-rules.ts';

export interface Found {
  references: Reference[];
  warnings: string[];
}

const VALUE_FILE = /^(secret|cm):\/\/(.*)$/s;
const PLACEHOLDER = /<path:([^#<>]+)#([^#<>|]+)[^<>]*>/g;
const KUBERNETES_BACKEND = 'kubernetessecret';
/** argocd-vault-plugin has this built in, wherever Argo CD runs. */
const AVP_NAMESPACE = 'argocd';

/** Argo CD puts these in value files and plugin `env` before anything reads them. */
function expand(text: string, app: Application): string {
  const { name, namespace } = app.metadata;
  const home = app.status?.controllerNamespace ?? namespace;
  const variables = new Map([
    ['ARGOCD_APP_NAME', namespace === home ? name : `${namespace}_${name}`],
    ['ARGOCD_APP_NAMESPACE', app.spec?.destination?.namespace],
    ['ARGOCD_APP_PROJECT_NAME', app.spec?.project],
  ]);
  return text.replace(
    /\$(?:\{(\w+)\}|(\w+))/g,
    (whole, braced?: string, bare?: string) => variables.get(braced ?? bare ?? '') ?? whole,
  );
}

function addValueFile(file: string, found: Found): void {
  const [, scheme, path = ''] = VALUE_FILE.exec(file) ?? [];
  if (!scheme) return;
  const parts = path.split('/');
  const [namespace = '', name = '', key = 'values.yaml'] = parts.length === 1 ? ['default', path] : parts;
  const kind = scheme === 'secret' ? 'Secret' : 'ConfigMap';
  if (parts.length <= 3 && canExist({ namespace, name, key })) {
    found.references.push({ kind, namespace, name, key, declared: true });
  } else {
    found.warnings.push(
      `A ${scheme}:// value file is not tracked: write it as ${scheme}://NAME, ${scheme}://NAMESPACE/NAME or ${scheme}://NAMESPACE/NAME/KEY.`,
    );
  }
}

function addPlaceholders(text: string, found: Found): void {
  for (const [, path = '', field = ''] of text.matchAll(PLACEHOLDER)) {
    const parts = path.split(':');
    const [namespace = '', name = ''] = parts.length === 1 ? [AVP_NAMESPACE, path] : parts;
    const key = field.trim();
    if (parts.length <= 2 && canExist({ namespace, name, key })) {
      found.references.push({ kind: 'Secret', namespace, name, key, declared: true });
    } else {
      found.warnings.push(
        `A placeholder is not tracked: for the ${KUBERNETES_BACKEND} backend write it as <path:NAME#KEY> or <path:NAMESPACE:NAME#KEY>.`,
      );
    }
  }
}

function settingsOf(plugin: Plugin, app: Application): string[] {
  const env = (plugin.env ?? []).map((entry) => expand(entry?.value ?? '', app));
  const parameters = (plugin.parameters ?? []).flatMap(({ string = '', array = [], map = {} }) => [
    string,
    ...array,
    ...Object.values(map),
  ]);
  return [...env, ...parameters];
}

/** Placeholders look the same for every backend. The Application's own choice overrides the sidecar's. */
function readsKubernetes(plugin: Plugin, rules: PluginRule[]): boolean {
  const own = plugin.env?.findLast((entry) => entry?.name === 'AVP_TYPE')?.value;
  return (own ?? rules.findLast((rule) => rule.avpBackend)?.avpBackend) === KUBERNETES_BACKEND;
}

export function findReferences(app: Application, allRules: PluginRule[]): Found {
  const found: Found = { references: [], warnings: [] };
  for (const { helm, plugin } of sourcesOf(app.spec)) {
    const rules = matchingRules(allRules, plugin?.name, app.metadata.labels);
    for (const source of rules.flatMap((rule) => rule.sources)) {
      const namespace = source.namespace ?? app.metadata.namespace ?? '';
      found.references.push({ ...source, namespace, ...(source.kind === 'ConfigMap' && { binary: true }) });
    }
    for (const file of helm?.valueFiles ?? []) addValueFile(expand(file, app), found);
    if (!plugin || !readsKubernetes(plugin, rules)) continue;
    for (const text of settingsOf(plugin, app)) addPlaceholders(text, found);
  }
  return {
    references: [...new Map(found.references.map((item) => [JSON.stringify(item), item])).values()],
    warnings: [...new Set(found.warnings)],
  };
}
