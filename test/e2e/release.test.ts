// scripts/release.sh, with the real npm and Helm. The programs that would publish only note their arguments.
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { chartFile, ofKind } from '../support/chart/chart.ts';
import { binary, lacks, ROOT } from '../support/cluster/binaries.ts';
import { startCluster } from '../support/cluster/control-plane.ts';
import { parseManifests } from '../support/cluster/crds.ts';
import { run, temporaryFolder } from '../support/program/processes.ts';
import { isolatedEnv, runProgram } from '../support/program/program.ts';
import { copySources } from '../support/program/sources.ts';

const { version } = manifest;
const IMAGE = 'registry.invalid/owner/gitops-resync';
const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

test('the package, the chart and --version have one number', async () => {
  const chart = parse(chartFile('Chart.yaml'));
  expect([chart.version, chart.appVersion, (await runProgram(['--version'])).stdout]).toEqual([
    version,
    version,
    version,
  ]);
});

test("the workflows test and build with the image's Node", () => {
  const [pinned, ...others] = read('Dockerfile').match(/(?<=IMAGE=node:)\d+\.\d+\.\d+/g)!;
  expect(others).toEqual([pinned]);
  for (const name of ['ci', 'release']) expect(read(`.github/workflows/${name}.yaml`)).toContain(pinned);
});

describe.skipIf(lacks('helm', 'kubectl'))('a release', () => {
  const [sources, out, fakes] = [copySources(), temporaryFolder('release'), temporaryFolder('fakes')];
  const release = (step: string, tag: string, tools: string) =>
    run(join(sources, 'scripts/release.sh'), [step, tag, 'registry.invalid/Owner', out], {
      env: isolatedEnv({
        PATH: [tools, process.env.PATH].join(delimiter),
        npm_config_update_notifier: 'false',
      }),
    });

  beforeAll(async () => {
    cpSync(join(ROOT, 'charts'), join(sources, 'charts'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(sources, 'node_modules'));
    expect(await release('build', `v${version}`, dirname(binary('helm')))).toMatchObject({ code: 0 });
  });

  test('has a plain manifest that names its image, and that a new cluster takes', async ({
    onTestFinished,
  }) => {
    const file = join(out, 'install.yaml');
    const [{ spec }] = ofKind(parseManifests(readFileSync(file, 'utf8')), 'Deployment');
    expect(spec.template.spec.containers[0].image).toBe(`${IMAGE}:${version}`);
    const cluster = await startCluster({ crds: [] });
    onTestFinished(() => cluster.stop());
    const env = isolatedEnv({ KUBECONFIG: cluster.kubeconfig() });
    expect(await run(binary('kubectl'), ['apply', '-f', file], { env })).toMatchObject({
      code: 0,
      stderr: '',
    });
  });

  test('is published only under the tag of its version, and signed by its digest', async () => {
    const note = `#!/bin/sh\necho "\${0##*/} $*" >> ${fakes}/calls\n`;
    for (const name of ['cosign', 'helm', 'gh']) writeFileSync(join(fakes, name), note, { mode: 0o755 });
    const pushed = `echo '{"containerimage.digest":"sha256:abc"}' > ${out}/image.json\n`;
    writeFileSync(join(fakes, 'docker'), note + pushed, { mode: 0o755 });

    expect(await release('publish', 'v9.9.9', fakes)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`tag v${version}`),
    });
    expect(readdirSync(fakes)).not.toContain('calls');
    expect(await release('publish', `v${version}`, fakes)).toMatchObject({ code: 0 });
    expect(readFileSync(join(fakes, 'calls'), 'utf8').replaceAll(out, '').trim().split('\n')).toEqual([
      expect.stringContaining(
        `docker buildx build --platform linux/amd64,linux/arm64 --tag ${IMAGE}:${version} --push`,
      ),
      `cosign sign --yes ${IMAGE}@sha256:abc`,
      `helm push /chart/gitops-resync-${version}.tgz oci://registry.invalid/owner/charts`,
      expect.stringMatching(
        /^gh release create v\S+ .* \/gitops-resync-\S+\.tgz \/install\.yaml \/sbom\.cdx\.json$/,
      ),
    ]);
  });
});
