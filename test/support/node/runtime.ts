// containerd and the kubelet of one node, and the bridge that its pods are on.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { binary, LESS_CPU } from '../cluster/binaries.ts';
import { Process, run } from '../program/processes.ts';
import { testTool } from '../program/test-tools.ts';
import { PAUSE_IMAGE } from './images.ts';

const RUNTIME = testTool('runtime/usr');
const ENV = { PATH: `${RUNTIME}/bin:${RUNTIME}/sbin:${process.env.PATH}`, ...LESS_CPU };

export class Runtime {
  /** The node's address. Its pods reach the API server there, and any other server of the test. */
  readonly address: string;
  readonly #network: string;
  readonly #bridge: string;
  readonly #folder: string;
  readonly #socket: string;

  /** Each node of a test file has another `index`. */
  constructor(index: number) {
    this.#network = `10.${index}`;
    this.address = `${this.#network}.0.1`;
    this.#bridge = `pods${index}`;
    this.#folder = `/run/node-${index}`;
    this.#socket = join(this.#folder, 'containerd.sock');
    mkdirSync(join(this.#folder, 'cni'), { recursive: true });
    const ip = (...args: string[]) => execFileSync('ip', args);
    // A bridge without an address of its own takes that of its lowest port, which changes as pods come and go.
    ip('link', 'add', this.#bridge, 'address', `02:00:00:00:00:0${index}`, 'up', 'type', 'bridge');
    ip('address', 'add', `${this.address}/16`, 'dev', this.#bridge);
  }

  async startContainerd() {
    const range = { subnet: `${this.#network}.0.0/16`, rangeStart: `${this.#network}.1.1` };
    const ipam = { type: 'host-local', ranges: [[range]], routes: [{ dst: '10.0.0.0/8' }] };
    const plugins = [{ type: 'bridge', bridge: this.#bridge, isGateway: true, ipam }];
    this.#write('cni/pods.conflist', JSON.stringify({ cniVersion: '1.0.0', name: this.#bridge, plugins }));
    const config = this.#write(
      'containerd.toml',
      `version = 2
      root = "${this.#folder}/images"
      state = "${this.#folder}/tasks"
      grpc.address = "${this.#socket}"
      # It would write to /opt.
      disabled_plugins = ["io.containerd.internal.v1.opt"]

      [plugins."io.containerd.grpc.v1.cri"]
      sandbox_image = "${PAUSE_IMAGE}"
      disable_apparmor = true
      disable_cgroup = true
      restrict_oom_score_adj = true
      cni.bin_dir = "${RUNTIME}/lib/cni"
      cni.conf_dir = "${this.#folder}/cni"`,
    );
    const containerd = new Process(`${RUNTIME}/bin/containerd`, [`--config=${config}`], { env: ENV });
    await containerd.waitFor(() => containerd.stderr.some((line) => line.includes('successfully booted')));
    return containerd;
  }

  async importImage(archive: string) {
    const args = [`--address=${this.#socket}`, '--namespace=k8s.io', 'images', 'import', archive];
    const { code, stderr } = await run(`${RUNTIME}/bin/ctr`, args, { env: ENV });
    if (code !== 0) throw new Error(`containerd did not import ${archive}:\n${stderr}`);
  }

  /** How it caches Secrets and refreshes volumes is left at the defaults, because the tests judge just that. */
  startKubelet(kubeconfig: string) {
    const config = {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      address: this.address,
      healthzPort: 0,
      authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
      authorization: { mode: 'AlwaysAllow' },
      containerRuntimeEndpoint: `unix://${this.#socket}`,
      podLogsDir: join(this.#folder, 'logs'),
      volumePluginDir: join(this.#folder, 'volume-plugins'),
      maxPods: 250,
      resolvConf: '',
      // The kernel's settings and the cgroups are read-only.
      featureGates: { KubeletInUserNamespace: true },
      cgroupsPerQOS: false,
      enforceNodeAllocatable: [],
      oomScoreAdj: 0,
      makeIPTablesUtilChains: false,
      // The state of the machine's memory and disks must not end a pod or remove an image.
      failSwapOn: false,
      evictionHard: {},
      localStorageCapacityIsolation: false,
      imageGCHighThresholdPercent: 100,
    };
    const flags = [
      `--config=${this.#write('kubelet.json', JSON.stringify(config))}`,
      `--kubeconfig=${kubeconfig}`,
      `--root-dir=${this.#folder}/kubelet`,
      `--cert-dir=${this.#folder}/certificates`,
      `--node-ip=${this.address}`,
      '--hostname-override=node',
    ];
    return new Process(binary('kubelet'), flags, { env: ENV });
  }

  #write(name: string, content: string) {
    writeFileSync(join(this.#folder, name), content);
    return join(this.#folder, name);
  }
}
