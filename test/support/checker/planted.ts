// Builds of the program with a fault planted in a copy of its source, to show that the checker can fail.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../cluster/binaries.ts';
import { run, temporaryFolder } from '../program/processes.ts';

export const PLANTS = {
  /** Takes one version of a source in three for a new baseline. */
  lost: {
    file: 'src/plan/changes/reference.ts',
    find: 'if (reference.passive ||',
    put: 'if (reference.passive || (Number(reading.resourceVersion) % 3 === 0 && !stored?.requested) ||',
  },
  /** Lets a source's version into its digest. */
  needless: {
    file: 'src/api/digest.ts',
    find: "this.#mac(['value', ",
    put: "this.#mac(['value', payload.metadata.resourceVersion, ",
  },
  /** Starts the request afresh when it does not know whether a trigger was written. */
  repeated: {
    file: 'src/plan/delivery/trigger.ts',
    find: '{ ...ahead, lastTriggerAt: before.lastTriggerAt }',
    put: '{ ...before, request: { ...request, token: `again-${context.now}` } }',
  },
  /** These five each leave one gate of a policy open. */
  wave: { file: 'src/rollout/rollout.ts', find: 'if (wave >= 0)', put: 'if (wave > 0)' },
  maxUpdate: { file: 'src/rollout/rollout.ts', find: 'underWay.size <', put: 'underWay.size <=' },
  halt: { file: 'src/plan/gates/gates.ts', find: '  haltGate,\n  approvalGate,', put: 'approvalGate,' },
  window: { file: 'src/plan/gates/policy.ts', find: '!schedule.at(now).open', put: '!schedule' },
  approval: {
    file: 'src/api/approval.ts',
    find: 'approval.content === approvedContentOf(status, source)',
    put: 'true',
  },
  /** Lets a wave go when no earlier one is at work, whatever that has shown. */
  canary: { file: 'src/plan/gates/gates.ts', find: '  evidenceGate,\n  rendererGate,', put: 'rendererGate,' },
  /** Keeps about 2 KiB for each trigger. */
  leak: {
    file: 'src/controller/trigger-writer.ts',
    find: 'permit?.spend();',
    put: 'permit?.spend(); (globalThis.kept ??= []).push(Array(256).fill(clock.now()));',
  },
};

/** The text of `PLANTS[name].file`, with the fault in it. */
export function plantedSource(name: keyof typeof PLANTS) {
  const { file, find, put } = PLANTS[name];
  const source = readFileSync(join(ROOT, file), 'utf8');
  if (source.split(find).length !== 2) {
    throw new Error(`${file} no longer holds "${find}" exactly once: update test/support/checker/planted.ts`);
  }
  return source.replace(find, put);
}

/** Gives the path of the program. */
export async function buildPlanted(name: keyof typeof PLANTS) {
  const folder = temporaryFolder(`planted-${name}`);
  for (const part of ['src', 'adapters', 'scripts', 'package.json', 'tsconfig.json']) {
    cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  writeFileSync(join(folder, PLANTS[name].file), plantedSource(name));
  const { code, stderr } = await run(process.execPath, [
    join(folder, 'scripts/build.js'),
    join(folder, 'out'),
  ]);
  if (code !== 0) throw new Error(`The planted build failed:\n${stderr}`);
  return join(folder, 'out/gitops-resync.js');
}
