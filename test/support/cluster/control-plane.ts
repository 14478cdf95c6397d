// A real etcd and kube-apiserver on loopback. Nothing else runs: no pods, no garbage collection.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts, Process, removeFolder, temporaryFolder } from '../program/processes.ts';
import { Api, type Manifest, ref } from './api.ts';
import { AUDIT_POLICY } from './audit.ts';
import { binary, LESS_CPU } from './binaries.ts';
import { Cluster, type ClusterInfo } from './cluster.ts';
import { installCrds } from './crds.ts';
import { NAMESPACE } from './objects.ts';

export interface ClusterOptions {
  crds?: Manifest[];
  apiServerFlags?: string[];
  etcdFlags?: string[];
  /** For etcd and the API server. Default: `LESS_CPU`. */
  env?: NodeJS.ProcessEnv;
  /** For a cluster with a real node: the first address of its network, where pods expect the API server. */
  nodeAddress?: string;
}

/**
 * With etcd 3.4, which cannot report progress, the watch cache refuses a watch that has no resourceVersion.
 * Fleet's agent opens such watches, and would never see a pod become ready or an object drift.
 */
export const WATCHABLE = ['--watch-cache=false'];

function startEtcd(folder: string, client: string, peer: string, { flags, env }: Command) {
  return new Process(
    binary('etcd'),
    [
      `--data-dir=${join(folder, 'etcd')}`,
      `--listen-client-urls=${client}`,
      `--advertise-client-urls=${client}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
      '--unsafe-no-fsync',
      ...flags,
    ],
    { env: { ...env, ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) } },
  );
}

/** Writes the files that the API server reads, and gives the flags that name them. */
function prepareFiles(folder: string, token: string) {
  const write = (name: string, content: string | Buffer) => {
    writeFileSync(join(folder, name), content, { mode: 0o600 });
    return join(folder, name);
  };
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = write('service-accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  return [
    `--cert-dir=${folder}`,
    `--token-auth-file=${write('tokens.csv', `${token},admin,admin,system:masters\n`)}`,
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    `--audit-policy-file=${write('audit-policy.json', JSON.stringify(AUDIT_POLICY))}`,
    `--audit-log-path=${join(folder, 'audit.log')}`,
  ];
}

const API_SERVER_FLAGS = [
  '--endpoint-reconciler-type=none',
  '--authorization-mode=RBAC',
  '--service-account-issuer=https://kubernetes.default.svc',
  // Megabytes: the log is read by offset, so it must not rotate.
  '--audit-log-maxsize=100000',
];

const WITHOUT_NODE = [
  '--service-cluster-ip-range=10.0.0.0/24',
  // Nothing creates the `default` service account that this plugin demands of pods.
  '--disable-admission-plugins=ServiceAccount',
];

/** No kube-proxy runs, so the server listens on the address of the Service `kubernetes` itself. */
function withNode(address: string) {
  return [`--service-cluster-ip-range=${address}/24`, '--kubelet-preferred-address-types=InternalIP'];
}

interface Command {
  flags: string[];
  env: NodeJS.ProcessEnv;
}

async function launchApiServer({ flags, env }: Command, { folder, server, token }: Omit<ClusterInfo, 'ca'>) {
  const apiServer = new Process(binary('kube-apiserver'), flags, { env });
  try {
    const ca = await apiServer.waitFor(
      async () => {
        const certificate = readFileSync(join(folder, 'apiserver.crt'), 'utf8');
        const api = new Api({ server, token, ca: certificate });
        await api.request('GET', '/readyz');
        await api.get(ref(NAMESPACE, undefined, 'default'));
        return certificate;
      },
      { timeout: 180_000 },
    );
    return { apiServer, ca };
  } catch (error) {
    await apiServer.kill();
    throw error;
  }
}

/** A cluster whose processes the caller owns. */
export class PrivateCluster extends Cluster {
  readonly #etcd: Process;
  readonly #command: Command;
  #apiServer: Process;

  constructor(info: ClusterInfo, parts: { etcd: Process; apiServer: Process; command: Command }) {
    super(info);
    this.#etcd = parts.etcd;
    this.#apiServer = parts.apiServer;
    this.#command = parts.command;
  }

  async stopApiServer() {
    await this.#apiServer.kill();
  }

  /** Comes back on the same port, with the same data and credentials. */
  async startApiServer() {
    this.#apiServer = (await launchApiServer(this.#command, this.info)).apiServer;
  }

  async restartApiServer() {
    await this.stopApiServer();
    await this.startApiServer();
  }

  async stop() {
    await Promise.all([this.#apiServer.kill(), this.#etcd.kill()]);
    removeFolder(this.info.folder);
  }
}

async function launch({ apiServerFlags = [], etcdFlags = [], env = LESS_CPU, nodeAddress }: ClusterOptions) {
  const folder = temporaryFolder('cluster');
  const [client, peer, free] = await freePorts(3);
  const [host, port] = nodeAddress ? [nodeAddress, 443] : ['127.0.0.1', free];
  const etcdUrl = `http://127.0.0.1:${client}`;
  const info = { folder, server: `https://${host}:${port}`, token: randomBytes(24).toString('hex') };
  const addresses = [
    `--etcd-servers=${etcdUrl}`,
    `--secure-port=${port}`,
    `--bind-address=${host}`,
    `--advertise-address=${host}`,
    ...(nodeAddress ? withNode(nodeAddress) : WITHOUT_NODE),
  ];
  const flags = [...API_SERVER_FLAGS, ...addresses, ...prepareFiles(folder, info.token), ...apiServerFlags];
  const etcd = startEtcd(folder, etcdUrl, `http://127.0.0.1:${peer}`, { flags: etcdFlags, env });
  try {
    await etcd.waitFor(() => etcd.stderr.some((line) => line.includes('ready to serve client requests')));
    const command = { flags, env };
    const { apiServer, ca } = await launchApiServer(command, info);
    return new PrivateCluster({ ...info, ca }, { etcd, apiServer, command });
  } catch (error) {
    await etcd.kill();
    removeFolder(folder);
    throw error;
  }
}

/** Call `installBinaries` first; under Vitest the global set-up has. */
export async function startCluster(options: ClusterOptions = {}) {
  const cluster = await launch(options).catch((error: Error) => {
    // Another process can take a port between our finding and the server's binding it.
    if (error.message.includes('address already in use')) return launch(options);
    throw error;
  });
  await installCrds(cluster.api, options.crds ?? []);
  return cluster;
}
