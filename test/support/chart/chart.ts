// The chart under the real Helm, and a stand-in for the kubelet that runs its pods.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { type Manifest, ref } from '../cluster/api.ts';
import { binary, LESS_CPU, ROOT } from '../cluster/binaries.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { parseManifests } from '../cluster/crds.ts';
import { CONFIG_MAP, dataOf, SECRET } from '../cluster/objects.ts';
import { DEPLOYMENT } from '../cluster/workloads.ts';
import { type Controller, startController } from '../program/controller.ts';
import { run, temporaryFolder } from '../program/processes.ts';
import { isolatedEnv } from '../program/program.ts';

export const CHART = join(ROOT, 'charts/gitops-resync');
export const IMAGE = { image: { repository: 'gitops-resync' } };
export const QUICK = { debounce: '100ms', minInterval: 0, rate: 0 };

export function chartFile(path: string) {
  return readFileSync(join(CHART, path), 'utf8');
}

/** Values for `adapters` that switch on these alone. */
export function only(adapters: Record<string, object>) {
  const builtIn = ['fleet', 'flux', 'argocd', 'workloads'].map((name) => [
    name,
    { enabled: name in adapters, ...adapters[name] },
  ]);
  return { ...adapters, ...Object.fromEntries(builtIn) };
}

export function helm(args: string[], values?: object, env?: NodeJS.ProcessEnv) {
  const file = join(temporaryFolder('values'), 'values.json');
  if (values) writeFileSync(file, JSON.stringify({ ...IMAGE, ...values }));
  return run(binary('helm'), [...args, ...(values ? ['--values', file] : [])], {
    env: isolatedEnv({ ...LESS_CPU, ...env }),
  });
}

export async function render(values: object = {}, name = 'gitops-resync', namespace = 'system') {
  const { code, stdout, stderr } = await helm(['template', name, CHART, '--namespace', namespace], values);
  if (code !== 0) throw new Error(stderr);
  return parseManifests(stdout);
}

export function ofKind(objects: Manifest[], ...kinds: string[]) {
  return objects.filter(({ kind }) => kinds.includes(kind));
}

export function configOf(objects: Manifest[]) {
  return parse(ofKind(objects, 'ConfigMap').find(({ data }) => data['config.yaml'])!.data['config.yaml']);
}

/** One entry for each `verb resource.group`, with `/name` where a rule is limited to one. */
export function permissionsOf(roles: Manifest[]): string[] {
  const entries = roles
    .flatMap(({ rules }) => rules)
    .flatMap(({ apiGroups, resources, verbs, resourceNames = [''] }) => {
      const kinds = apiGroups.flatMap((group) => resources.map((plural) => plural + (group && `.${group}`)));
      const targets = kinds.flatMap((kind) => resourceNames.map((name) => kind + (name && `/${name}`)));
      return targets.flatMap((target) => verbs.map((verb) => `${verb} ${target}`));
    });
  return [...new Set<string>(entries)].sort();
}

export class Release {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly name: string;

  constructor(cluster: Cluster, namespace: string, name = 'gitops-resync') {
    this.cluster = cluster;
    this.namespace = namespace;
    this.name = name;
  }

  async helm(args: string[], values?: object) {
    const env = { KUBECONFIG: this.cluster.kubeconfig() };
    const { code, stdout, stderr } = await helm([...args, '--namespace', this.namespace], values, env);
    if (code !== 0) throw new Error(`helm ${args[0]} failed:\n${stderr}`);
    return stdout;
  }

  /** Installs or upgrades. */
  async install(values: object, chart = CHART) {
    await this.helm(['upgrade', '--install', this.name, chart], values);
    return this;
  }

  async objects() {
    return parseManifests(await this.helm(['get', 'manifest', this.name]));
  }

  async pod() {
    return (await this.cluster.api.get(ref(DEPLOYMENT, this.namespace, this.name))).spec.template;
  }

  /** Runs the Deployment's container as its ServiceAccount. Only the address and the mount points differ. */
  async startPod(waitFor = 'leading'): Promise<Controller> {
    const { spec } = await this.pod();
    const [{ args, env = [], volumeMounts }] = spec.containers;
    const root = temporaryFolder('pod');
    const mountPaths = new RegExp(volumeMounts.map(({ mountPath }) => `${mountPath}/`).join('|'), 'g');
    const mounted = (text: string) => text.replace(mountPaths, (path) => root + path);
    for (const { name, mountPath } of volumeMounts) {
      mkdirSync(root + mountPath, { recursive: true });
      const files = await this.#filesOf(spec.volumes.find((volume) => volume.name === name));
      for (const [key, text] of Object.entries(files))
        writeFileSync(join(root, mountPath, key), mounted(text));
    }
    const [command, ...flags] = args.map(mounted);
    if (command !== 'run') throw new Error(`The container's command is ${command}`);
    return startController(this.cluster, {
      flags,
      waitFor,
      quick: false,
      env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
      user: await this.cluster.serviceAccountUser(this.namespace, spec.serviceAccountName),
      controllerNamespace: parse(readFileSync(flags.at(-1), 'utf8')).controllerNamespace,
    });
  }

  async #filesOf({ configMap, secret }): Promise<Record<string, string>> {
    const { api } = this.cluster;
    if (configMap) return (await api.get(ref(CONFIG_MAP, this.namespace, configMap.name))).data;
    return dataOf(await api.get(ref(SECRET, this.namespace, secret.secretName)));
  }
}

/** A declared adapter, as the chart's `adapters.custom` takes it. */
export const DEFINITION = {
  name: 'reports',
  group: 'example.com',
  kind: 'Report',
  references: [{ kind: 'Secret', name: '$.spec.secretName' }],
  trigger: { counter: '$.spec.run' },
};
