import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { SetupError } from '../../runtime/errors.ts';
import { type Document, parseUntrustedDocument, readDocument } from './document.ts';
import { type RestConfig, restConfigOf } from './rest-config.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** As in kubectl, the first entry of a name wins. */
function select(documents: Document[], origin: string, contextName?: string): RestConfig {
  const find = (list: 'clusters' | 'users' | 'contexts', name: unknown) =>
    documents.flatMap((document) => document[list]).find((entry) => entry.name === name);
  const name = contextName ?? documents.find((document) => document['current-context'])?.['current-context'];
  const entry = find('contexts', name);
  if (!entry) {
    const cause = name ? `has no context "${name}"` : 'has no current context';
    throw new SetupError(`${origin} ${cause}: choose one that "kubectl config get-contexts" lists`);
  }
  const context = entry.context ?? {};
  const cluster = find('clusters', context.cluster)?.cluster;
  const server = cluster?.server;
  if (typeof server !== 'string' || !/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new SetupError(`${origin} has no server URL for context "${entry.name}": add its cluster`);
  }
  const user = find('users', context.user)?.user ?? {};
  return restConfigOf({ cluster, user, namespace: context.namespace }, origin);
}

/** The given file, else `KUBECONFIG`, else `~/.kube/config`, else the pod's ServiceAccount. */
export function loadKubeconfig(file?: string, context?: string): RestConfig {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const found = (listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')]).filter((f) =>
    existsSync(f),
  );
  const files = file ? [file] : found.length > 0 ? found : listed;
  if (files.length === 0 && context) {
    throw new SetupError(
      `found no kubeconfig, so there is no context "${context}": pass --kubeconfig, set KUBECONFIG, or leave --context out`,
    );
  }
  if (files.length === 0) return loadInCluster();
  return select(files.map(readDocument), `kubeconfig ${files.join(delimiter)}`, context);
}

function loadInCluster(): RestConfig {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  if (!host) {
    throw new SetupError('found no kubeconfig and this is not a pod: pass --kubeconfig or set KUBECONFIG');
  }
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const cluster = { server, 'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt` };
  const user = { tokenFile: `${SERVICE_ACCOUNT}/token` };
  return restConfigOf({ cluster, user, namespace: podNamespace() }, "the pod's ServiceAccount");
}

/** It may neither run a program nor name a file. */
export function loadUntrustedKubeconfig(text: string, origin: string): RestConfig {
  return select([parseUntrustedDocument(text, origin)], origin);
}

export function podNamespace(): string | undefined {
  const file = `${SERVICE_ACCOUNT}/namespace`;
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}
