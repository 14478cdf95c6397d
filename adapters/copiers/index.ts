// Tools that copy a source to other namespaces, and the marks by which each names the original.
import { type Copier, type Original, switchedAdapter } from '../../src/adapter.ts';

const REFLECTS = 'reflector.v1.k8s.emberstack.com/reflects';
const [REPLICATE_FROM, REPLICATED_VERSION, REPLICATED_KEYS, ...PUSHES] = [
  'replicate-from',
  'replicated-from-version',
  'replicated-keys',
  'replicate-to',
  'replicate-to-matching',
].map((name) => `replicator.v1.mittwald.de/${name}`) as [string, string, string, ...string[]];
const KYVERNO_SOURCE = 'generate.kyverno.io/source-uid';
const KYVERNO_NAMESPACE = 'generate.kyverno.io/source-namespace';
const COPY_FROM = 'fluxcd.controlplane.io/copyFrom';

/** From `NAMESPACE/NAME`. */
function named(text: string | undefined): Original | undefined {
  const [, namespace, name] = /^([^/]+)\/([^/]+)$/.exec(text?.trim() ?? '') ?? [];
  return name ? { namespace, name } : undefined;
}

const reflector: Copier = {
  tool: 'reflector',
  marks: [REFLECTS],
  originalOf: (_, marks) => named(marks[REFLECTS]),
  remedy: 'Check that reflector runs, and that the original allows this namespace.',
};

const replicator: Copier = {
  tool: 'replicator',
  marks: [REPLICATE_FROM, REPLICATED_VERSION, REPLICATED_KEYS, ...PUSHES],
  originalOf({ name }, marks) {
    // A pushed copy does not name its original, which has the same name.
    const pushed = REPLICATED_VERSION in marks ? { name, markedWith: PUSHES } : undefined;
    const original = named(marks[REPLICATE_FROM]) ?? pushed;
    return original && { ...original, keys: marks[REPLICATED_KEYS]?.split(',') };
  },
  remedy: 'Check that replicator runs, and that the original allows this namespace.',
};

const kyverno: Copier = {
  tool: 'Kyverno',
  marks: [KYVERNO_SOURCE, KYVERNO_NAMESPACE],
  // An original that is created anew has another UID. Most policies keep its name.
  originalOf: ({ name }, { [KYVERNO_SOURCE]: uid, [KYVERNO_NAMESPACE]: namespace }) =>
    uid ? { uid, otherwise: namespace ? { namespace, name } : undefined } : undefined,
  remedy: 'Kyverno updates a copy only with synchronize: true. Set that, or copy it again.',
};

const fluxOperator: Copier = {
  tool: 'Flux Operator',
  marks: [COPY_FROM],
  originalOf: (_, marks) => named(marks[COPY_FROM]),
  runsWith: { group: 'fluxcd.controlplane.io', kind: 'ResourceSet' },
  remedy: 'Reconcile its ResourceSet, which otherwise copies it at its interval.',
};

export const copiers = Object.entries({ reflector, replicator, kyverno, fluxOperator }).map(
  ([option, copier]) =>
    switchedAdapter(option, `follow the copies that ${copier.tool} makes`, {
      name: copier.tool.toLowerCase().replace(' ', '-'),
      owners: [],
      copiers: [copier],
    }),
);
