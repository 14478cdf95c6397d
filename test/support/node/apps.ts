// Workloads for the real node, and the ways in which they get a password.
import { type Manifest, ref, type Type } from '../cluster/api.ts';
import { SECRET } from '../cluster/objects.ts';
import {
  DAEMON_SET,
  DEPLOYMENT,
  ENABLED,
  mounted,
  podTemplate,
  type Reading,
  STATEFUL_SET,
} from '../cluster/workloads.ts';

export const JOB = { apiVersion: 'batch/v1', kind: 'Job' };
export const CRON_JOB = { apiVersion: 'batch/v1', kind: 'CronJob' };

const variable = (name: string, value: string) => ({ name, value });

/** The text itself, which is usually a placeholder that a tool fills in. */
export function literal(password: string): Reading {
  return { env: [variable('PASSWORD', password)] };
}

export function fromSecret(name: string, key = 'PASSWORD', variableName = 'PASSWORD'): Reading {
  return { env: [{ name: variableName, valueFrom: { secretKeyRef: { name, key } } }] };
}

export function fromFile(name: string, { subPath = false } = {}): Reading {
  const file = variable('PASSWORD_FILE', subPath ? `/etc/${name}` : `/etc/${name}/PASSWORD`);
  return { ...mounted(ref(SECRET, undefined, name), subPath ? 'PASSWORD' : undefined), env: [file] };
}

export interface AppOptions {
  /** Default: `DEPLOYMENT`. */
  type?: Type;
  /** The database's address. Without one, the app only holds its password. */
  database?: string;
  tracked?: boolean;
  labels?: Record<string, string>;
  templateAnnotations?: Record<string, string>;
  /** For how many seconds a pod goes on working after its deletion, unless `node.endDraining` ends it. */
  drain?: number;
  /** Added to the container. */
  container?: object;
  /** Added to the pod's spec. */
  pod?: object;
  spec?: object;
}

function templateOf(name: string, reading: Reading, options: AppOptions) {
  const { database, drain, templateAnnotations } = options;
  const login = database ? [{ env: [variable('DATABASE', database), variable('APP', name)] }] : [];
  const { metadata, spec } = podTemplate(name, { reads: [reading, ...login], templateAnnotations });
  const wait = `for second in $(seq ${drain}); do [ -f /tmp/drained ] || sleep 1; done`;
  const container = {
    ...spec.containers[0],
    ...(database && {
      command: ['log-in'],
      readinessProbe: { httpGet: { path: '/ready', port: 8080 }, periodSeconds: 1, timeoutSeconds: 5 },
    }),
    ...(drain && { lifecycle: { preStop: { exec: { command: ['sh', '-c', wait] } } } }),
    ...options.container,
  };
  const grace = { terminationGracePeriodSeconds: 30 + (drain ?? 0) };
  return { metadata, spec: { ...spec, ...grace, containers: [container], ...options.pod } };
}

/** A workload with one pod. */
export function app(namespace: string, name: string, reading: Reading, options: AppOptions = {}): Manifest {
  const { type = DEPLOYMENT, tracked, labels, spec } = options;
  const template = templateOf(name, reading, options);
  return {
    ...type,
    metadata: { namespace, name, labels, annotations: tracked ? ENABLED : undefined },
    spec: { selector: { matchLabels: { app: name } }, template, ...spec },
  };
}

/** Unless `spec` has a schedule, it runs only when a test creates a Job from it. */
export function cronJob(
  namespace: string,
  name: string,
  reading: Reading,
  options: AppOptions = {},
): Manifest {
  const template = templateOf(name, reading, { ...options, pod: { restartPolicy: 'Never' } });
  const spec = { schedule: '0 0 31 2 *', jobTemplate: { spec: { template } }, ...options.spec };
  return { ...ref(CRON_JOB, namespace, name), spec };
}

/** One app for each way in which a pod reads the key PASSWORD of the Secret `db` itself. */
export function directReaders(namespace: string, database: string) {
  const copy = { name: 'copy', mountPath: '/copy' };
  const init = {
    name: 'init',
    image: 'app:1',
    command: ['sh', '-c', 'printf %s "$PASSWORD" > /copy/password'],
    volumeMounts: [copy],
    ...fromSecret('db'),
  };
  const copied = {
    env: [variable('PASSWORD_FILE', '/copy/password')],
    volumes: [{ name: 'copy', emptyDir: {} }],
    volumeMounts: [copy],
  };
  return [
    app(namespace, 'env', fromSecret('db'), { database }),
    app(namespace, 'draining', fromSecret('db'), { database, drain: 10 }),
    app(namespace, 'tracked', { envFrom: [{ secretRef: { name: 'db' } }] }, { database, tracked: true }),
    app(namespace, 'volume', fromFile('db'), { database, type: STATEFUL_SET }),
    app(namespace, 'sub-path', fromFile('db', { subPath: true }), { database, type: DAEMON_SET }),
    app(namespace, 'init-container', copied, { database, pod: { initContainers: [init] } }),
  ];
}
