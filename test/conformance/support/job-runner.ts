// Stands in for the Job controller and the kubelet: runs a Job's containers as plain processes.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiError, ref } from '../../support/cluster/api.ts';
import type { Cluster } from '../../support/cluster/cluster.ts';
import { CONFIG_MAP } from '../../support/cluster/objects.ts';
import { Process, temporaryFolder } from '../../support/program/processes.ts';
import { upstreamFile } from './upstream.ts';

const JOB = { apiVersion: 'batch/v1', kind: 'Job' };

/** Runs the Jobs of one namespace, each under its own service account. */
export async function startJobRunner(cluster: Cluster, namespace: string) {
  const runs = [];
  let gate = Promise.resolve();

  const watch = await cluster.api.watch(JOB, { namespace }, (event, job) => {
    if (event === 'DELETED') runs.find((run) => run.uid === job.metadata.uid)?.abort.abort();
    if (event !== 'ADDED') return;
    const run = { uid: job.metadata.uid, abort: new AbortController(), outcome: 'running' };
    runs.push(run);
    run.ended = execute(cluster, job, () => gate, run.abort.signal).then(
      (outcome) => (run.outcome = outcome),
      (error) => {
        if (!(error instanceof ApiError) || ![404, 409, 422].includes(error.status)) throw error;
        run.outcome = 'deleted';
      },
    );
  });

  return {
    /** Of each Job so far: `running`, `succeeded`, `failed`, or `deleted` before its end. */
    outcomes: () => runs.map((run) => run.outcome),

    /** Jobs count as started but do no work, like a pod that pulls its image, until the result is called. */
    hold() {
      let release;
      gate = new Promise((resolve) => (release = resolve));
      return () => release();
    },

    stop() {
      watch.stop();
      for (const run of runs) run.abort.abort();
    },
  };
}

async function execute(cluster, job, gate, signal) {
  const { namespace, uid } = job.metadata;
  const pod = job.spec.template.spec;
  // With the uid, a status never lands on a later Job of the same name.
  const report = (status) => cluster.api.patch(job, { metadata: { uid }, status }, 'status');
  await report({ startTime: now(), active: 1 });
  await gate();

  const volumes = await createVolumes(cluster.api, namespace, pod.volumes);
  const KUBECONFIG = cluster.kubeconfig(await cluster.serviceAccountUser(namespace, pod.serviceAccountName));
  for (const container of [...pod.initContainers, ...pod.containers]) {
    if (signal.aborted) return 'deleted';
    const { code } = await startContainer(container, volumes, { KUBECONFIG }, signal).exited;
    if (signal.aborted) return 'deleted';
    if (code !== 0) {
      const conditions = holding(['FailureTarget', 'Failed'], 'BackoffLimitExceeded');
      await report({ active: 0, failed: 1, conditions });
      return 'failed';
    }
  }
  const conditions = holding(['SuccessCriteriaMet', 'Complete'], 'CompletionsReached');
  await report({ active: 0, succeeded: 1, completionTime: now(), conditions });
  return 'succeeded';
}

/** A folder that holds one folder for each volume. */
async function createVolumes(api, namespace, volumes) {
  const root = temporaryFolder('pod');
  for (const { name, configMap } of volumes) {
    mkdirSync(join(root, name));
    if (!configMap) continue;
    const { binaryData } = await api.get(ref(CONFIG_MAP, namespace, configMap.name));
    for (const [key, content] of Object.entries(binaryData))
      writeFileSync(join(root, name, key), content, 'base64');
  }
  return root;
}

/** Nothing is mounted: the paths in the container's settings are rewritten to the volumes' folders. */
function startContainer({ command, args, env, workingDir, volumeMounts }, volumes, moreEnv, signal) {
  const mounted = (text) => {
    const [, flag, path] = /^(--[\w-]+=|)(.*)$/s.exec(text);
    const mount = volumeMounts.find(({ mountPath }) => `${path}/`.startsWith(`${mountPath}/`));
    return mount ? flag + join(volumes, mount.name, path.slice(mount.mountPath.length)) : text;
  };
  const own = Object.fromEntries(env.map(({ name, value = '' }) => [name, mounted(value)]));
  // Older releases of Fleet run the command through a script that keeps its output.
  const [program, ...rest] = command[0] === 'log.sh' ? args : [...command, ...args];
  return new Process(upstreamFile(program), rest.map(mounted), {
    signal,
    cwd: workingDir ? mounted(workingDir) : volumes,
    env: { PATH: process.env.PATH, HOME: volumes, TMPDIR: mounted('/tmp'), ...own, ...moreEnv },
  });
}

function holding(types, reason) {
  return types.map((type) => ({ type, status: 'True', reason, lastTransitionTime: now() }));
}

function now() {
  return new Date().toISOString().replace(/\.\d+/, '');
}
