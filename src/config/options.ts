import { adapterOptions } from '../../adapters/options.ts';
import type { Option, OptionValues } from '../adapter.ts';
import { NAME, NAMESPACE } from '../api/references.ts';
import { NOTIFY_EVENTS, NOTIFY_FORMATS } from '../notify/formats.ts';

const namespace = { test: NAMESPACE, expected: 'a namespace name' };
const objectName = { test: NAME, expected: 'a lower-case object name' };
const address = {
  test: /^(\[[0-9a-fA-F:]+\]|[\w.-]*):([0-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])$/,
  expected: 'HOST:PORT, such as 127.0.0.1:8080 or :8080',
};

/** What decides which owners are tracked. Every command that reads a cluster takes these. */
const SCOPE_OPTIONS = {
  kubeconfig: {
    type: 'string',
    placeholder: 'file',
    description: "the kubeconfig to use; default: KUBECONFIG, then ~/.kube/config, then the pod's",
  },
  context: { type: 'string', placeholder: 'name', description: 'the context of the kubeconfig to use' },
  controllerNamespace: {
    type: 'string',
    placeholder: 'name',
    pattern: namespace,
    description:
      "where the controller keeps its digest key and its Lease; default: the pod's, else the context's",
  },
  namespaces: {
    type: 'list',
    placeholder: 'a,b',
    pattern: namespace,
    description: 'read nothing outside these namespaces; needs only Roles',
  },
  excludeNamespaces: {
    type: 'list',
    placeholder: 'a,b',
    pattern: namespace,
    description: 'leave what is in these namespaces alone',
  },
  namespaceSelector: {
    type: 'string',
    placeholder: 'selector',
    description: 'track only what is in namespaces with these labels',
  },
  optIn: {
    type: 'boolean',
    default: false,
    description: 'track only what has the annotation gitops-resync.io/enabled: "true"',
  },
  allowCrossNamespace: {
    type: 'boolean',
    default: false,
    description: 'follow references that tenants declare into other namespaces',
  },
  namespaceAnnotations: {
    type: 'boolean',
    default: true,
    description: 'follow gitops-resync.io/hold and /enabled on Namespaces, if they may be read',
  },
  policies: {
    type: 'structure',
    description: 'rollout policies: waves, maintenance windows and approval',
  },
  plugin: {
    type: 'list',
    placeholder: 'file',
    description: 'load an adapter from a module; may be repeated',
  },
} satisfies Record<string, Option>;

export const RUN_OPTIONS = {
  ...SCOPE_OPTIONS,
  hold: {
    type: 'boolean',
    default: false,
    description: 'change freeze: track changes, and deliver them when it is lifted',
  },
  debounce: {
    type: 'duration',
    default: '2s',
    description: 'how long to wait for further changes before redeploying',
  },
  maxDelay: {
    type: 'duration',
    default: '30s',
    description: 'the longest that further changes can put a redeploy off',
  },
  minInterval: {
    type: 'duration',
    default: '10s',
    description: 'the shortest time between two redeploys of one object',
  },
  deleteGrace: {
    type: 'duration',
    default: '30s',
    description: 'how long a deleted optional Secret or ConfigMap has to come back',
  },
  rate: { type: 'number', default: 20, description: 'redeploys a second, over all objects; 0 is unlimited' },
  burst: {
    type: 'integer',
    default: 100,
    min: 1,
    description: 'how many redeploys may start at once before --rate applies',
  },
  confirmTimeout: {
    type: 'duration',
    default: '10m',
    description: 'how long a redeploy may take before it counts as Failed; 0 is for ever',
  },
  verify: {
    type: 'choice',
    choices: ['report', 'repair', 'off'],
    default: 'report',
    description:
      'compare each newly tracked Helm release with its sources: report a stale one, or also resync it',
  },
  leaderElect: {
    type: 'boolean',
    default: false,
    description: 'act only while holding a Lease, so that several replicas can run',
  },
  leaseName: {
    type: 'string',
    placeholder: 'name',
    default: 'gitops-resync',
    pattern: objectName,
    description: 'the name of the Lease; each installation needs its own',
  },
  listen: {
    type: 'string',
    placeholder: 'host:port',
    default: '127.0.0.1:8080',
    pattern: address,
    description: 'the address for /healthz, /readyz and /metrics',
  },
  dryRun: {
    type: 'boolean',
    default: false,
    description: 'show what would be redeployed, and write nothing',
  },
  notifySecret: {
    type: 'string',
    placeholder: 'name',
    pattern: objectName,
    description: 'post outcomes to the webhook in key "url" of this Secret in the controller\'s namespace',
  },
  notifyFormat: {
    type: 'choice',
    choices: NOTIFY_FORMATS,
    default: 'json',
    description: 'the payload that the webhook takes',
  },
  notifyOn: {
    type: 'list',
    placeholder: 'a,b',
    pattern: {
      test: new RegExp(`^(${NOTIFY_EVENTS.join('|')})$`),
      expected: `one of ${NOTIFY_EVENTS.join(', ')}`,
    },
    description: `the outcomes to post; default: ${NOTIFY_EVENTS.join(',')}`,
  },
  logLevel: {
    type: 'choice',
    choices: ['trace', 'debug', 'info', 'warn', 'error'],
    default: 'info',
    description: 'the least severe level to log',
  },
  logFormat: {
    type: 'choice',
    choices: ['json', 'pretty'],
    description: 'the format of the log; default: pretty on a terminal, else json',
  },
} satisfies Record<string, Option>;

export const ADAPTER_OPTIONS: Record<string, Option> = Object.fromEntries(
  adapterOptions.flatMap(({ options }) => Object.entries(options)),
);

export type ScopeConfig = OptionValues<typeof SCOPE_OPTIONS>;
export type RunConfig = OptionValues<typeof RUN_OPTIONS>;

/** Every command reads the same file, so each knows all of its keys. */
export const ALL_OPTIONS: Record<string, Option> = { ...RUN_OPTIONS, ...ADAPTER_OPTIONS };

export function flagOf(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
