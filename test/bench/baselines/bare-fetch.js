// Lists the HelmReleases, and gets the values Secret and the stored release of each, eight at a time.
import { readFileSync } from 'node:fs';
import { Agent, get } from 'node:https';
import { json } from 'node:stream/consumers';
import PQueue from 'p-queue';

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
const options = {
  agent: new Agent({ keepAlive: true, ca: Buffer.from(ca, 'base64') }),
  headers: { authorization: `Bearer ${users[0].user.token}` },
};

async function read(path) {
  const response = await new Promise((resolve, reject) =>
    get(server + path, options, resolve).on('error', reject),
  );
  if (response.statusCode !== 200) throw new Error(`${path}: ${response.statusCode}`);
  return json(response);
}

const { items } = await read('/apis/helm.toolkit.fluxcd.io/v2/helmreleases');
await new PQueue({ concurrency: 8 }).addAll(
  items.map(({ metadata: { namespace, name }, spec }) => async () => {
    for (const secret of [spec.valuesFrom[0].name, `sh.helm.release.v1.${name}.v1`])
      await read(`/api/v1/namespaces/${namespace}/secrets/${secret}`);
  }),
);
