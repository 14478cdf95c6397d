// What the controller says about an owner: its record and its Events.
import { parseEntry } from '../../../src/api/history.ts';
import type { Api, Manifest } from '../cluster/api.ts';
import { EVENT, RESYNC } from '../cluster/objects.ts';
import { eventually, until } from '../eventually.ts';

/** `namespace` is the controller's for a cluster-scoped owner. */
export async function recordOf(api: Api, owner: Manifest, namespace = owner.metadata.namespace) {
  const records = await api.list(RESYNC, { namespace });
  return records.find(
    ({ spec }) => spec.owner.kind === owner.kind && spec.owner.name === owner.metadata.name,
  );
}

/** Waits for `Phase` or `Phase/Reason`, and gives the record. */
export function recordIn(api: Api, owner: Manifest, state: string, namespace?: string) {
  return eventually(async () => {
    const record = await recordOf(api, owner, namespace);
    const { phase, reason, message } = record?.status ?? {};
    if (record && [phase, `${phase}/${reason}`].includes(state)) return record;
    const found = record ? `${phase}/${reason}: ${message}` : 'no record';
    throw new Error(`Expected ${owner.kind} ${owner.metadata.name} to be ${state}, found ${found}`);
  });
}

export async function eventsOf(api: Api, owner: Manifest, reason?: string) {
  const fieldSelector = `involvedObject.kind=${owner.kind},involvedObject.name=${owner.metadata.name}`;
  const events = await api.list(EVENT, { namespace: owner.metadata.namespace, fieldSelector });
  return events.filter((event) => !reason || event.reason === reason);
}

/** Waits for an Event with this reason, and gives it. */
export function eventOn(api: Api, owner: Manifest, reason: string) {
  return until(async () => (await eventsOf(api, owner, reason))[0]);
}

export function entriesOf(status: { history: string[] }) {
  return status.history.map(parseEntry);
}
