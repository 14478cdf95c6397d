// The real Argo CD as plain processes, with the plugin of examples/argocd-plugin.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { type Manifest, ref } from '../support/cluster/api.ts';
import { binary, ROOT } from '../support/cluster/binaries.ts';
import type { Cluster } from '../support/cluster/cluster.ts';
import { parseManifests } from '../support/cluster/crds.ts';
import { configMap, NAMESPACE, secret } from '../support/cluster/objects.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/program/processes.ts';
import { appProject, type Argo } from '../support/stand-ins/argocd/objects.ts';
import { chartFiles } from './support/chart-repository.ts';
import { startGitRemote } from './support/git-remote.ts';
import { serve } from './support/http-server.ts';
import { startUpstream } from './support/upstream-process.ts';
import { upstreamFile } from './support/upstream.ts';

export const EXAMPLE = join(ROOT, 'examples/argocd-plugin');
const NAMESPACES = { namespace: 'argocd', tenant: 'web' };
// The network namespace is private, so fixed ports are free.
const REDIS = '127.0.0.1:6379';
const REPO_SERVER = '127.0.0.1:8081';

const EXTRA = `{{- if .Values.extra }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-extra
{{- end }}
`;

/** Comes first on the plugin's PATH, to make a render slow after it has read the Secret. */
const HELM_WITH_GATE = `#!/bin/sh
gate="$GATES/\${ARGOCD_APP_NAME#*_}"
while [ -e "$gate" ]; do touch "$gate.reached"; sleep 0.1; done
exec "$REAL_HELM" "$@"
`;

async function createSettings({ api }: Cluster) {
  const { namespace } = NAMESPACES;
  for (const name of Object.values(NAMESPACES)) await api.create(ref(NAMESPACE, undefined, name));
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  const settings = [
    configMap(namespace, 'argocd-cm', {}),
    secret(namespace, 'argocd-secret', { 'server.secretkey': 'test', 'plugin.token': 'test' }),
  ];
  for (const object of settings) await api.create({ ...object, metadata: { ...object.metadata, labels } });
  await api.create(appProject(namespace, 'default'));
  await api.create(ref({ apiVersion: 'v1', kind: 'ServiceAccount' }, namespace, 'argocd-repo-server'));
}

/** The plugin runs with the example's Role, to which each case adds the name of its Secret. */
async function createPluginRole({ api }: Cluster) {
  const [role, binding] = parseManifests(readFileSync(join(EXAMPLE, 'rbac.yaml'), 'utf8'));
  await Promise.all([api.apply(role), api.apply(binding)]);
  const path = `/apis/${role.apiVersion}/namespaces/${role.metadata.namespace}/roles/${role.metadata.name}`;
  return async ({ metadata }: Manifest) => {
    const addition = { op: 'add', path: '/rules/0/resourceNames/-', value: metadata.name };
    await api.request('PATCH', path, [addition], 'application/json-patch+json');
  };
}

async function startPrograms(cluster: Cluster, folder: string) {
  const { namespace, tenant } = NAMESPACES;
  const tools = [dirname(binary('kubectl')), dirname(upstreamFile('argocd')), process.env.PATH];
  const start = (name: string, args: string[], env = {}) =>
    startUpstream(name, upstreamFile('argocd'), args, {
      ARGOCD_BINARY_NAME: name,
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_TLS_DATA_PATH: folder,
      ARGOCD_SSH_DATA_PATH: folder,
      ARGOCD_PLUGINSOCKFILEPATH: join(folder, 'sockets'),
      KUBECONFIG: cluster.kubeconfig(cluster.info, namespace),
      PATH: tools.join(delimiter),
      ...env,
    });

  const redis = startUpstream('redis', upstreamFile('redis-server'), ['--bind', '127.0.0.1', '--save', '']);
  const plugin = start('argocd-cmp-server', ['--config-dir-path', EXAMPLE], {
    KUBECONFIG: cluster.kubeconfig(await cluster.serviceAccountUser(namespace, 'argocd-repo-server')),
    PATH: [join(folder, 'bin'), ...tools].join(delimiter),
    GATES: join(folder, 'gates'),
    REAL_HELM: binary('helm'),
  });
  const repoServer = start('argocd-repo-server', ['--address', '127.0.0.1', '--redis', REDIS]);
  await Promise.all([
    redis.logged(/Ready to accept/),
    plugin.logged(/serving on/),
    repoServer.logged(/listening on/),
  ]);

  const controller = start('argocd-application-controller', [
    ...['--redis', REDIS, '--repo-server', REPO_SERVER, '--application-namespaces', tenant],
    // Only a poll notices that a sync window has opened.
    ...['--app-resync', '20', '--app-resync-jitter', '0'],
  ]);
  const sets = start('argocd-applicationset-controller', [
    ...['--argocd-repo-server', REPO_SERVER, '--enable-progressive-syncs'],
    ...[
      '--metrics-addr',
      '127.0.0.1:9080',
      '--probe-addr',
      '127.0.0.1:9081',
      '--webhook-addr',
      '127.0.0.1:9082',
    ],
  ]);
  await sets.logged(/Starting workers/);
  return [sets, controller, repoServer, plugin, redis];
}

/** A plugin generator's service. The first part of the path is the name that it yields. */
function startGenerator() {
  return serve((request, response) => {
    const name = request.url?.split('/')[1];
    response.writeHead(name === 'broken' ? 500 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ output: { parameters: [{ name }] } }));
  });
}

export async function installArgo(cluster: Cluster) {
  const folder = temporaryFolder('argocd');
  for (const name of ['sockets', 'gates', 'bin']) mkdirSync(join(folder, name));
  writeFileSync(join(folder, 'bin/helm'), HELM_WITH_GATE, { mode: 0o755 });
  await createSettings(cluster);
  const allow = await createPluginRole(cluster);
  const [git, generator] = await Promise.all([startGitRemote(), startGenerator()]);
  const programs = await startPrograms(cluster, folder);

  const argo: Argo = {
    cluster,
    ...NAMESPACES,
    allow,
    repository(name) {
      const { url, commit } = git.create(name, {
        ...chartFiles('chart'),
        'chart/templates/extra.yaml': EXTRA,
        'plain/plain.json': JSON.stringify(configMap(NAMESPACES.tenant, `${name}-plain`, {})),
      });
      return { url, commit: () => void commit({}) };
    },
    holdRender({ metadata }) {
      const gate = join(folder, 'gates', metadata.name);
      writeFileSync(gate, '');
      return { reached: () => eventually(() => existsSync(`${gate}.reached`)), release: () => rmSync(gate) };
    },
    generatorUrl: (name) => `${generator.url}/${name}/`,
  };
  return { ...argo, git, stop: () => Promise.all([...programs, git, generator].map((part) => part.stop())) };
}
