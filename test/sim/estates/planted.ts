// Faults that can be switched on in a bundle of the program, to show that the estates find them.
import { readFileSync } from 'node:fs';

export interface Plant {
  file: string;
  /** An expression that the file has exactly once, and the one that replaces it. */
  find: string;
  put: string;
  /** The rule that an estate must then find broken. Default: `all-clear`. */
  breaks?: string;
  /** To save time, only the estates that have covered all of these are played. */
  needs: string[];
}

export const PLANTS: Record<string, Plant> = {
  'a draining pod counts as gone': {
    file: 'src/collect/namespace-contents.ts',
    find: '!hasEnded(object)',
    put: '!hasEnded(object) && !object.metadata.deletionTimestamp',
    needs: ['held', 'drains'],
  },
  'an init container that has ended does not count': {
    file: 'src/verify/pod.ts',
    find: 'state?.terminated !== undefined',
    put: 'false',
    needs: ['held', 'use:init'],
  },
  "the kubelet's cache is forgotten": {
    file: 'src/audit/node-cache.ts',
    find: '!live.immutable && !isRecent',
    put: 'true',
    needs: ['held', 'habit:recreate'],
  },
  'a rollback counts as a fresh read': {
    file: 'src/verify/verifier.ts',
    find: 'origin?.rollbackTo !== undefined',
    put: 'false',
    needs: ['held', 'BundleDeployment', 'reads:lookup', 'roll-back'],
  },
  'every copy has the content of its original': {
    file: 'src/verify/copy.ts',
    find: 'differingKeys(original.content, copy.content)',
    put: '[]',
    needs: ['held', 'by:reflector'],
  },
  'no two ExternalSecrets share a provider key': {
    file: 'src/contract/producers.ts',
    find: 'a.provider !== b.provider',
    put: 'true',
    needs: ['held', 'parent'],
  },
  'the search finds nothing in base64': {
    file: 'src/search/forms.ts',
    find: "decoded.write(run.slice(shift), end, 'base64')",
    put: '0',
    needs: ['held', 'form:docker'],
  },
  "etcd's history is not used": {
    file: 'src/verify/container.ts',
    find: "version.then === 'unscheduled'",
    put: 'false',
    breaks: 'blocked',
    needs: ['habit:keep-previous'],
  },
  'a note quotes the old value': {
    file: 'src/audit/audit.ts',
    find: 'checkTargets(estate.listedOwners, targets)',
    put: 'inspector.notes.push(String(old))',
    breaks: 'leak',
    needs: ['unlinked'],
  },
  'rotate does not search for the old value': {
    file: 'src/ops/rotate/delivery.ts',
    find: 'this.#hasSearched ? oldValues : undefined',
    put: 'undefined',
    needs: ['rotate', 'unlinked'],
  },
  'rotate restarts a workload that is rolling out': {
    file: 'src/ops/rotate/restarts.ts',
    find: "next === 'restart' && !this.#done.has(workload.node.id)",
    put: "(next === 'restart' || next === 'rollout') && !this.#done.has(workload.node.id)",
    breaks: 'repeated',
    needs: ['interrupted', 'restart by rotate'],
  },
  'rotate forgets that an earlier run has forced the generator': {
    file: 'src/ops/rotate/syncs.ts',
    find: '!hasGenerated',
    put: 'true',
    breaks: 'generated',
    needs: ['interrupted', 'generates'],
  },
};

export const SWITCH = 'plantedFault';

/** The text of a file, in which each of its faults is on while `globalThis[SWITCH]` names it. */
export function withPlants(path: string) {
  let source = readFileSync(path, 'utf8');
  for (const [name, { file, find, put }] of Object.entries(PLANTS)) {
    if (!path.endsWith(file)) continue;
    if (source.split(find).length !== 2)
      throw new Error(`${file} no longer holds "${find}" exactly once: update test/sim/estates/planted.ts`);
    source = source.replace(
      find,
      () => `(globalThis.${SWITCH} === ${JSON.stringify(name)} ? ${put} : ${find})`,
    );
  }
  return source;
}
