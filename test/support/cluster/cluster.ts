// A running API server, as its users see it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../eventually.ts';
import type { Simulation } from '../sim/simulation.ts';
import { uniqueSuffix } from '../time.ts';
import { Api, type Connection, ref } from './api.ts';
import { AuditLog, type RequestFilter } from './audit.ts';
import { NAMESPACE } from './objects.ts';

/** Plain data, so that it can be handed to a test worker. */
export interface ClusterInfo extends Connection {
  folder: string;
}

export interface User extends Connection {
  /** As the audit log has it. */
  name: string;
}

/** Rules of a Role in `namespace`, or of a ClusterRole without it. */
export interface Grant {
  namespace?: string;
  rules: { apiGroups: string[]; resources: string[]; verbs: string[]; resourceNames?: string[] }[];
}

const RBAC = 'rbac.authorization.k8s.io';
const EVERYTHING: Grant = { rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }] };

export function uniqueName(prefix: string) {
  return `${prefix}-${uniqueSuffix()}`;
}

export function kubeconfigOf({ server, ca, token }: Connection, namespace?: string) {
  const cluster = { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'test',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
  };
}

export class Cluster {
  /** Also the administrator's connection. */
  readonly info: ClusterInfo;
  /** The administrator's client. Its requests are not audited. */
  readonly api: Api;
  /** What this cluster is part of, unless it is a real server. */
  readonly simulation?: Simulation;
  readonly #audit: AuditLog;

  constructor(info: ClusterInfo) {
    this.info = info;
    this.api = new Api(info);
    this.#audit = new AuditLog(join(info.folder, 'audit.log'));
  }

  /** The requests of service accounts, which is what `createUser` makes. */
  requests(filter?: RequestFilter) {
    return this.#audit.requests(filter);
  }

  /** Creates a namespace with a name of its own. */
  async namespace(prefix = 'test', labels?: Record<string, string>) {
    const name = uniqueName(prefix);
    await this.api.create({ ...NAMESPACE, metadata: { name, labels } });
    return name;
  }

  /** Writes a file that goes away with the cluster, and gives its path. Anything but text becomes JSON. */
  writeFile(prefix: string, content: string | object) {
    const path = join(this.info.folder, uniqueName(prefix));
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
    return path;
  }

  /** The path of a new kubeconfig file; by default the administrator's. */
  kubeconfig(connection: Connection = this.info, namespace?: string) {
    return this.writeFile('kubeconfig', kubeconfigOf(connection, namespace));
  }

  /** A token for a service account that exists. */
  async serviceAccountUser(namespace: string, account: string): Promise<User> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
    const { status } = await this.api.request('POST', path, { spec: { expirationSeconds: 86_400 } });
    const { server, ca } = this.info;
    return { name: `system:serviceaccount:${namespace}:${account}`, server, ca, token: status.token };
  }

  /** A new service account, which may do everything unless `grants` says otherwise. */
  async createUser(grants: Grant[] = [EVERYTHING]) {
    const account = uniqueName('user');
    await this.api.create(ref({ apiVersion: 'v1', kind: 'ServiceAccount' }, 'kube-system', account));
    const user = await this.serviceAccountUser('kube-system', account);
    await Promise.all(grants.map((grant) => this.grant(user, grant)));
    return user;
  }

  /** Resolves when the server enforces it. */
  async grant(user: User, { namespace, rules }: Grant) {
    const apiVersion = `${RBAC}/v1`;
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { namespace, name: uniqueName('grant') };
    await this.api.create({ apiVersion, kind, metadata, rules });
    const binding = await this.api.create({
      apiVersion,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name: metadata.name },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: user.name }],
    });
    const [{ apiGroups, resources, verbs, resourceNames }] = rules;
    const [resource, subresource] = resources[0].split('/');
    const asked = {
      namespace,
      group: apiGroups[0],
      resource,
      subresource,
      verb: verbs[0],
      name: resourceNames?.[0],
    };
    const review = { spec: { user: user.name, resourceAttributes: asked } };
    const reviews = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    await eventually(async () => (await this.api.request('POST', reviews, review)).status.allowed === true);
    return binding;
  }
}
