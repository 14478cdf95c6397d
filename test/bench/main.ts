// `npm run bench -- [SECTION...] [--reloader FILE]`: prints each figure beside its baseline and target.
import { spawnSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { installBinaries } from '../support/cluster/binaries.ts';
import { hasOnlyLoopback, unshareArguments } from '../support/cluster/private-network.ts';
import { buildProgram } from '../support/program/program.ts';
import { testTool } from '../support/program/test-tools.ts';
import { audit } from './audit.ts';
import { clusters } from './clusters.ts';
import { commands } from './commands.ts';
import { largePayloads, manyOwners, standard, standardBaseline } from './footprint.ts';
import { inputs } from './inputs.ts';
import { seconds } from './measure.ts';
import { manyNamespaces } from './namespaces.ts';
import { againstReloader } from './reloader.ts';
import { relist } from './relist.ts';
import { rollouts } from './rollouts.ts';
import { rotate } from './rotate.ts';
import { search } from './search.ts';
import { speed } from './speed.ts';

let baseline;
const standardRun = async () => (baseline ??= await standardBaseline());

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { reloader: { type: 'string' } },
});
const SECTIONS = {
  standard: async () => (baseline = await standard()),
  large: async () => largePayloads(await standardRun(), false),
  applied: async () => largePayloads(await standardRun(), true),
  relist,
  owners: async () => manyOwners(await standardRun()),
  speed,
  inputs,
  namespaces: manyNamespaces,
  clusters,
  audit,
  search,
  rotate,
  rollouts,
  commands,

  ...(values.reloader && { reloader: () => againstReloader(resolve(values.reloader)) }),
};

function fail(message) {
  console.error(message);
  process.exit(1);
}

const unknown = positionals.find((name) => !(name in SECTIONS));
if (unknown)
  fail(
    `There is no section "${unknown}": choose from ${Object.keys(SECTIONS).join(', ')}, or give --reloader FILE.`,
  );
if (process.platform !== 'linux') fail('The benchmark reads /proc: run it on Linux.');
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => fail('Interrupted.'));
await installBinaries();

// Memory depends on Node's release, and the targets are for the image's.
const imageNode = testTool('node-24');
if (imageNode !== process.execPath) {
  const { status, error } = spawnSync(imageNode, [...process.execArgv, ...process.argv.slice(1)], {
    stdio: 'inherit',
  });
  if (error) fail("The benchmark runs on the image's Node: run scripts/install-test-tools.sh.");
  process.exit(status ?? 1);
}

if (values.reloader && !hasOnlyLoopback()) {
  const again = unshareArguments([process.execPath, ...process.execArgv, ...process.argv.slice(1)]);
  const { status, error } = spawnSync('unshare', again, { stdio: 'inherit' });
  if (error) fail('Reloader is run in a private network namespace: install unshare and ip.');
  process.exit(status ?? 1);
}

await buildProgram();
console.log(
  `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log('| Figure | Measured | Baseline | Target | |\n| --- | --- | --- | --- | --- |');
for (const [name, section] of Object.entries(SECTIONS)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  console.error(`Section ${name} took ${Math.round(await seconds(section))} s.`);
}
process.exit();
