import type { Command } from 'commander';
import { sourceKey } from '../../api/keys.ts';
import { abridged } from '../../runtime/abridged.ts';
import { type Audit, audit } from '../../audit/audit.ts';
import { blindSpotsOf, conclusionOn } from '../../audit/conclusion.ts';
import type { Inspector } from '../../inspect/inspector.ts';
import { ownersOf, parseNames, resolve, type Target } from '../../inspect/target.ts';
import { SetupError } from '../../runtime/errors.ts';
import { worstOf } from '../../verify/finding.ts';
import { type AuditFlags, auditOptionsOf, clusterContextFlag } from '../audit-access.ts';
import {
  countsOf,
  detailLines,
  remedyOf,
  rowOfLink,
  sortedLinks,
  tableLines,
  treeLines,
} from '../audit-report.ts';
import { inspect } from '../connect.ts';
import { addInspectFlags, timeoutFlag } from '../flags.ts';
import { addCommand } from '../help.ts';
import { EXIT, finish, outputFlag, PROGRAM, showProgress } from '../output.ts';

/** Each round reads every release again. */
const BETWEEN_ROUNDS = 1000;

const HELP = {
  summary: 'Check whether releases and pods run on the current Secrets and ConfigMaps',
  more: [
    'It writes nothing, and needs no controller. It exits with 0 if everything is Current, with 2 if anything is Stale, and with 4 if the rest is Unknown.',
  ],
  examples: {
    'Find every stale release and pod': '-A',
    'After a rotation, wait until the old password can be revoked': 'secret/db -n shop --wait',
  },
};

export function addAuditCommand(program: Command): void {
  const command = addCommand(program, 'audit', HELP)
    .argument('[KIND/NAME...]', 'releases or workloads, or Secrets and ConfigMaps whose readers are meant')
    .option('--wait', 'audit again until everything is Current')
    .addOption(timeoutFlag())
    .addOption(clusterContextFlag())
    .addOption(outputFlag('table'));
  addInspectFlags(command).action(run);
}

async function run(args: string[], flags: AuditFlags & { wait?: boolean; timeout: number }): Promise<void> {
  const names = parseNames(args);
  const options = auditOptionsOf(flags);
  showProgress('Reading the cluster');
  const inspector = await inspect(flags, names, 'audit');
  const targets = (await Promise.all(names.map((named) => resolve(inspector, named)))).flat();
  const blindSpots = blindSpotsOf(inspector);
  let result = await audit(inspector, targets, { ...options, justListed: true });
  checkTargets(inspector, targets, result);
  const verdictOf = ({ links }: Audit) => worstOf(links.map(({ finding }) => finding))?.verdict ?? 'Current';
  let isFirst = true;
  const settled =
    !flags.wait ||
    (await inspector.waitUntil(
      async () => {
        if (!isFirst) result = await audit(inspector, targets, options);
        isFirst = false;
        showProgress(`Waiting: ${countsOf(result.links)}`);
        return verdictOf(result) === 'Current';
      },
      flags.timeout,
      BETWEEN_ROUNDS,
    ));

  const links = sortedLinks(result);
  const conclusions = result.roots.map((root) => conclusionOn(root, result, blindSpots, PROGRAM));
  const trees = result.roots.flatMap(({ sources }) =>
    sources.flatMap((source) => [...treeLines(source), '']),
  );
  const lines = () => [
    ...trees,
    ...(links.length > 0
      ? tableLines(links)
      : trees.length > 0
        ? []
        : ['Found nothing that is deployed from a Secret or ConfigMap.']),
    ...detailLines(links, PROGRAM),
    ...(links.length > 0 ? [''] : []),
    ...(conclusions.length > 0 || links.length === 0 ? conclusions : [`${countsOf(links)}.`]),
  ];
  const notes = [
    ...inspector.notes,
    ...(result.lacked.length > 0 ? [`These rights were lacking: ${abridged(result.lacked, 10)}.`] : []),
    ...blindSpots.map((cause) => `Readers may be missing, because ${cause}.`),
  ];
  const code = {
    Stale: EXIT.troubled,
    Unknown: EXIT.unknown,
    Current: blindSpots.length > 0 ? EXIT.unknown : EXIT.ok,
  }[verdictOf(result)];
  const owners = links.map((link) => ({ ...rowOfLink(link), remedy: remedyOf(link, PROGRAM) }));
  await finish(flags.output, {
    data: { owners, conclusions },
    ...{ lines, notes, code },
    complaint: settled
      ? undefined
      : `timed out with ${countsOf(links)}: follow the remedies, or raise --timeout`,
  });
}

/** A mistyped name must not pass for an all-clear. */
function checkTargets({ owners }: Inspector, targets: Target[], { roots }: Audit): void {
  for (const target of targets) {
    if (target.type === 'object' && ownersOf(owners, target).length === 0)
      throw new SetupError(
        `${target.label} is no owner, and none that was read comes from it: name a source or an owner`,
      );
  }
  for (const { sources, exists } of roots) {
    const [named] = sources;
    if (named && exists === false && sources.every(({ readers }) => readers.length === 0))
      throw new SetupError(`${sourceKey(named)} does not exist, and nothing reads it: check the name and -n`);
  }
}
