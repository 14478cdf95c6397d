import type { Api, Manifest } from '../../support/cluster/api.ts';
import { CONFIG_MAP, RESYNC } from '../../support/cluster/objects.ts';

/**
 * Notes each state of every record that `api` has, and each version of the ConfigMaps in `deployedIn`,
 * so that what a record said can be held against what was deployed when it said so.
 */
export async function recordPhases(api: Api, deployedIn = api) {
  const records = [];
  const deployed = [];
  // One etcd numbers all kinds from one counter. Between two clusters there is only the order of arrival.
  const keepIn = (versions) => (_event, object) =>
    versions.push({
      object,
      at: api === deployedIn ? Number(object.metadata.resourceVersion) : performance.now(),
    });
  const watches = await Promise.all([
    api.watch(RESYNC, {}, keepIn(records)),
    deployedIn.watch(CONFIG_MAP, {}, keepIn(deployed)),
  ]);

  function transitions(owner: Manifest) {
    return records
      .filter(({ object }) => isRecordOf(object, owner))
      .map(({ object: { status }, at }) => ({ state: `${status.phase}/${status.reason}`, at }))
      .filter(({ state }, index, all) => state !== all[index - 1]?.state);
  }

  return {
    /** `Phase/Reason` of each state so far. */
    of: (owner: Manifest) => transitions(owner).map(({ state }) => state),

    /** Each state so far, with the `value` that the ConfigMap had when the record entered it. */
    claimsOf(owner: Manifest, { metadata }: Manifest) {
      const versions = deployed.filter(
        ({ object }) =>
          object.metadata.namespace === metadata.namespace && object.metadata.name === metadata.name,
      );
      return transitions(owner).map(({ state, at }) => ({
        state,
        value: versions.findLast((version) => version.at < at)?.object.data.value,
      }));
    },

    stop: () => watches.forEach((watch) => watch.stop()),
  };
}

function isRecordOf({ metadata, spec }, owner) {
  const { namespace, name } = owner.metadata;
  return metadata.namespace === namespace && spec.owner.kind === owner.kind && spec.owner.name === name;
}
