// Judges a rollout by what the tools deployed and when. It reads no record, and shares no code with the controller.

/** A trigger that was decided in time can be this long on its way. */
const IN_FLIGHT = 20_000;

export interface Rules {
  /** The index of each owner's wave. */
  waveOf: number[];
  waves: { soak: number; slots: number }[];
  /** Open for `open` milliseconds at the start of every `period`. */
  window?: { period: number; open: number };
  approval: boolean;
}

export interface Deploy {
  owner: number;
  value: string;
  broken: boolean;
  startedAt: number;
  endedAt: number;
}

export interface Story {
  /** In the order in which they began. Each owner had `first` before. */
  deploys: Deploy[];
  first: string;
  /** The last is what every owner must have in the end. */
  changes: { value: string; at: number }[];
  approvals: { owner: number; at: number }[];
}

export function judgeRollout(rules: Rules, story: Story) {
  const findings: string[] = [];
  for (const deploy of story.deploys) {
    for (const [rule, isBroken] of Object.entries(RULES)) {
      if (isBroken(deploy, rules, story))
        findings.push(
          `${rule}: owner ${deploy.owner} got ${deploy.value} at ${new Date(deploy.startedAt).toISOString()}`,
        );
    }
  }
  const wanted = story.changes.at(-1)?.value ?? story.first;
  for (const owner of rules.waveOf.keys()) {
    const value = lastOf(story, owner, Infinity)?.value ?? story.first;
    if (value !== wanted) findings.push(`lost: owner ${owner} has ${value}, not ${wanted}`);
  }
  return findings;
}

function lastOf({ deploys }: Story, owner: number, before: number) {
  return deploys.findLast((deploy) => deploy.owner === owner && deploy.startedAt <= before);
}

function changeOf({ value, startedAt }: Deploy, { changes }: Story) {
  return changes.findLast((change) => change.value === value && change.at <= startedAt)!;
}

const RULES: Record<string, (deploy: Deploy, rules: Rules, story: Story) => boolean> = {
  window: ({ startedAt }, { window }) =>
    Boolean(window && startedAt % window.period > window.open + IN_FLIGHT),

  approval: (deploy, { approval }, story) =>
    approval &&
    !story.approvals.some(
      ({ owner, at }) => owner === deploy.owner && at >= changeOf(deploy, story).at && at <= deploy.startedAt,
    ),

  wave: ({ owner, value, startedAt }, { waveOf, waves }, story) =>
    waveOf.some((wave, other) => {
      if (wave >= waveOf[owner]) return false;
      const last = lastOf(story, other, startedAt);
      return last
        ? last.value !== value || last.endedAt + waves[wave].soak > startedAt
        : value !== story.first;
    }),

  maxUpdate: ({ owner, value, startedAt }, { waveOf, waves }, { deploys }) =>
    deploys.filter(
      (other) =>
        waveOf[other.owner] === waveOf[owner] &&
        other.value === value &&
        other.startedAt <= startedAt &&
        other.endedAt > startedAt,
    ).length > waves[waveOf[owner]].slots,

  // Every owner fails with a broken value, so only those that went together with the very first may get it.
  halt: ({ owner, value, broken, startedAt }, { waveOf, waves }, { deploys }) =>
    broken &&
    (waveOf[owner] > Math.min(...waveOf) ||
      deploys.filter((other) => other.value === value && other.startedAt <= startedAt).length >
        waves[waveOf[owner]].slots),
};
