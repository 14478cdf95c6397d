import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { z } from 'zod';
import { messageOf, SetupError } from '../runtime/errors.ts';
import { parseYaml, YamlError } from '../runtime/yaml.ts';

const fields = z.record(z.string(), z.unknown()).nullish();
const entries = z
  .array(z.object({ name: z.string(), cluster: fields, user: fields, context: fields }))
  .nullish()
  .transform((list) => list ?? []);
const documentSchema = z.object({
  clusters: entries,
  users: entries,
  contexts: entries,
  'current-context': z.string().nullish(),
});
type Document = z.infer<typeof documentSchema>;

const FILE_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile', 'token-file'];
const POD_NAMESPACE_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

/** Parses without ever quoting the text, which holds credentials. */
function parse(text: string, origin: string, mostTokens?: number): Document {
  try {
    return documentSchema.parse(parseYaml(text, mostTokens)[0]?.toJS());
  } catch (error) {
    const where = error instanceof YamlError && error.line ? ` at line ${error.line}` : '';
    throw new SetupError(`${origin} is not a valid kubeconfig${where}: check it with "kubectl config view"`);
  }
}

function sections(document: Document): Record<string, unknown>[] {
  return [...document.clusters, ...document.users].map((entry) => entry.cluster ?? entry.user ?? {});
}

function readDocument(file: string): Document {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw new SetupError(`cannot read kubeconfig ${file} (${messageOf(error)}): give a readable file`);
  }
  const document = parse(text, file, Infinity);
  for (const section of sections(document)) {
    for (const field of FILE_FIELDS) {
      const path = section[field];
      if (typeof path === 'string' && path) section[field] = resolve(dirname(file), path);
    }
    // The library does not know tokenFile. The file is read anew each time the kubeconfig is.
    if (section.tokenFile) section['token-file'] = section.tokenFile;
  }
  return document;
}

/** Builds a config of the chosen context alone. As in kubectl, the first entry of a name wins. */
function select(documents: Document[], origin: string, contextName?: string): KubeConfig {
  const find = (list: 'clusters' | 'users' | 'contexts', name: unknown) =>
    documents.flatMap((document) => document[list]).find((entry) => entry.name === name);
  const name = contextName ?? documents.find((document) => document['current-context'])?.['current-context'];
  const context = find('contexts', name);
  if (!context) {
    const cause = name ? `has no context "${name}"` : 'has no current context';
    throw new SetupError(`${origin} ${cause}: choose one that "kubectl config get-contexts" lists`);
  }
  const cluster = find('clusters', context.context?.cluster);
  const server = cluster?.cluster?.server;
  if (typeof server !== 'string' || !/^https?:\/\//.test(server) || !URL.canParse(server)) {
    throw new SetupError(`${origin} has no server URL for context "${context.name}": add its cluster`);
  }
  const user = find('users', context.context?.user) ?? { name: 'anonymous', user: {} };
  const contexts = [{ name, context: { ...context.context, user: user.name } }];
  const config = new KubeConfig();
  try {
    config.loadFromString(
      JSON.stringify({ clusters: [cluster], users: [user], contexts, 'current-context': name }),
    );
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).path ? messageOf(error) : 'an entry is incomplete';
    throw new SetupError(`${origin} cannot be used (${cause}): check it with "kubectl config view"`);
  }
  return config;
}

/** The given file, else `KUBECONFIG`, else `~/.kube/config`, else the pod's ServiceAccount. */
export function loadKubeconfig(file?: string, context?: string): KubeConfig {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const found = (listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')]).filter((f) =>
    existsSync(f),
  );
  const files = file ? [file] : found.length > 0 ? found : listed;
  if (files.length > 0)
    return select(files.map(readDocument), `kubeconfig ${files.join(delimiter)}`, context);
  if (!process.env.KUBERNETES_SERVICE_HOST) {
    throw new SetupError('found no kubeconfig and this is not a pod: pass --kubeconfig or set KUBECONFIG');
  }
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

/** A kubeconfig from a Secret: whoever wrote it must not be able to run programs or read files here. */
export function loadUntrustedKubeconfig(text: string, origin: string): KubeConfig {
  const document = parse(text, origin);
  for (const section of sections(document)) {
    const field = ['exec', 'auth-provider', ...FILE_FIELDS].find((name) => section[name]);
    if (field) {
      throw new SetupError(
        `${origin} uses "${field}", which is refused: embed a token or certificate instead`,
      );
    }
  }
  return select([document], origin);
}

export function contextNamespace(config: KubeConfig): string {
  return config.getContextObject(config.getCurrentContext())?.namespace?.trim() || 'default';
}

export function podNamespace(): string | undefined {
  return existsSync(POD_NAMESPACE_FILE) ? readFileSync(POD_NAMESPACE_FILE, 'utf8').trim() : undefined;
}
