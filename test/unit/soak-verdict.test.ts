// The soak's checker on short, made-up histories: it must be neither blind nor stricter than the promises.
import { expect, test } from 'vitest';
import { type Fact, idOf, signal } from '../support/checker/history.ts';
import { judge } from '../support/checker/verdict.ts';
import { ref } from '../support/cluster/api.ts';
import type { AuditedRequest } from '../support/cluster/audit.ts';
import { SECRET } from '../support/cluster/objects.ts';

const source = ref(SECRET, 'ns', 'values');
const object = ref({ apiVersion: 'example.test/v1', kind: 'App' }, 'ns', 'app');
const trigger = signal(object, 'request', () => undefined);

/**
 * A lower-case letter writes the source with that value. T is a trigger, R a record at rest and L a new
 * leader. The audit log alone has N (a write that changes nothing), G (a list) and W (one of all namespaces).
 */
function countsFor(adapter: string, story: string) {
  const facts: Fact[] = [];
  const requests: AuditedRequest[] = [];
  let latest = 0;
  for (const [at, step] of [...`aR${story}`].entries()) {
    const when = { version: at, at };
    const patch = { user: '', verb: 'patch', uri: '', code: 200, at, resource: 'apps', ...object.metadata };
    if ('TN'.includes(step)) requests.push(patch);
    if (step === 'G') requests.push({ ...patch, verb: 'list' });
    if (step === 'W') requests.push({ ...patch, verb: 'list', namespace: undefined });
    if (step === 'T') facts.push({ ...when, type: 'signal', id: trigger.id, value: at });
    if (step === 'L') facts.push({ ...when, type: 'term' });
    if (step === 'R')
      facts.push({ ...when, type: 'rest', id: idOf(object), uid: '1', versions: { [idOf(source)]: latest } });
    if (/[a-z]/.test(step)) {
      facts.push({ ...when, type: 'source', id: idOf(source), data: { key: step } });
      latest = at;
    }
  }
  const verdict = judge(
    [{ object, adapter, reads: [{ source, key: 'key' }], trigger }],
    facts.reverse(),
    requests,
  );
  const found = Object.entries(verdict).filter(([, lines]) => Array.isArray(lines) && lines.length > 0);
  return Object.fromEntries(found.map(([name, lines]) => [name, lines.length]));
}

test.each([
  ['one change, one trigger', 'bTR', {}],
  ['a burst that is joined', 'bcdTR', {}],
  ['a change after the trigger, with its own', 'bTcTR', {}],
  ['a change undone before the trigger', 'baR', {}],
  ['a change that the record passes over', 'bR', { lost: 1 }],
  ['a loss that a later change would hide', 'bRcTR', { lost: 1 }],
  ['a change after the last trigger', 'bTcR', { lost: 1 }],
  ['a change undone after the trigger', 'bTaR', { lost: 1 }],
  ['a change that is never taken up', 'b', { lost: 1 }],
  ['a record that never comes to rest', 'bT', { unsettled: 1 }],
  ['a trigger out of the blue', 'T', { needless: 1 }],
  ['a trigger for an identical write', 'aTR', { needless: 1 }],
  ['a trigger on the credit of an earlier burst', 'bcTRT', { needless: 1 }],
  ['two triggers for one change', 'bTTR', { repeated: 1 }],
  ['two triggers, with a crash between them', 'bTLTR', { repeated: 1 }],
  ['the same token twice', 'bTNR', { repeated: 1 }],
])('%s', (_, story, counts) => expect(countsFor('flux', story)).toEqual(counts));

test.each([
  ['after a crash', 'bTLTR', { afterCrash: 1 }],
  ['after a gap in the watch', 'bTGTR', { afterRelist: 1 }],
  ['after a gap in a watch of the whole cluster', 'bTWTR', { afterRelist: 1 }],
  ['for no reason', 'bTTR', { repeated: 1 }],
  ['after a crash that came before the change', 'LbTTR', { repeated: 1 }],
  ['twice after one crash', 'bTLTTR', { afterCrash: 1, repeated: 1 }],
])('an Argo CD refresh that is repeated %s', (_, story, counts) =>
  expect(countsFor('argocd', story)).toEqual(counts),
);
