// The baseline for latency: on a Secret's watch event, GET it and PATCH the HelmRelease of the same name.
import { Api, ref } from '../../support/cluster/api.ts';
import { SECRET } from '../../support/cluster/objects.ts';
import { HELM_RELEASE, REQUESTED_AT } from '../../support/stand-ins/flux/objects.ts';

const api = new Api(JSON.parse(process.env.CONNECTION));
const namespace = process.env.NAMESPACE;

await api.watch(SECRET, { namespace }, (event, source) => {
  if (event !== 'MODIFIED') return;
  const release = ref(HELM_RELEASE, namespace, source.metadata.name);
  void api
    .get(source)
    .then(({ metadata }) => api.annotate(release, { [REQUESTED_AT]: metadata.resourceVersion }));
});
console.log('watching');
