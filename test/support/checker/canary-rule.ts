// No later wave ever gets content which a canary has not run healthily for its soak, unless someone approved it.
// The rule is judged by what was deployed and when. It reads no record, and shares no code with the controller.

/** The controller may learn this late that an owner was deleted or relabelled. */
const LAG = 30_000;

export interface Delivery {
  owner: number;
  value: string;
  startedAt: number;
}

/** What can show that a value is good: a deploy, or the pods that follow from it. */
export interface Run extends Delivery {
  /** Absent if it never became healthy. */
  healthyAt?: number;
}

export interface Course {
  /** Of every wave but the last. */
  soak: number;
  /** What the controller caused, which a first install is not. */
  deliveries: Delivery[];
  runs: Run[];
  /** In order. An owner without a wave has been deleted. */
  placements: { owner: number; wave?: number; at: number }[];
  approvals: { owner: number; value: string; at: number }[];
}

/** The waves that the controller may have taken the owner to be in, at some moment of this time. */
function wavesOf({ placements }: Course, owner: number, from: number, until: number) {
  const own = placements.filter((each) => each.owner === owner && each.at <= until);
  return own
    .slice(
      Math.max(
        0,
        own.findLastIndex(({ at }) => at < from - LAG),
      ),
    )
    .map(({ wave }) => wave);
}

function hasPassed(course: Course, run: Run, wave: number, before: number) {
  if (run.healthyAt === undefined || run.healthyAt + course.soak > before) return false;
  const [from, until] = [run.healthyAt, run.healthyAt + course.soak];
  const wasReplaced = course.runs.some(
    ({ owner, value, startedAt }) =>
      owner === run.owner && value !== run.value && startedAt > from && startedAt < until,
  );
  const wasDeleted = course.placements.some(
    (each) =>
      each.owner === run.owner && each.wave === undefined && each.at > run.startedAt && each.at < until - LAG,
  );
  const wasEarlier = wavesOf(course, run.owner, until, before).some((its = Infinity) => its < wave);
  return wasEarlier && !wasReplaced && !wasDeleted;
}

export function judgeCanaries(course: Course) {
  const unproven = course.deliveries.filter(({ owner, value, startedAt }) => {
    const waves = wavesOf(course, owner, startedAt - LAG, startedAt).filter((wave) => wave !== undefined);
    const isApproved = course.approvals.some(
      (each) => each.owner === owner && each.value === value && each.at <= startedAt,
    );
    const isProven = course.runs.some(
      (run) => run.value === value && hasPassed(course, run, Math.max(...waves), startedAt),
    );
    return !waves.includes(0) && !isApproved && !isProven;
  });
  return unproven.map(
    ({ owner, value, startedAt }) =>
      `canary: owner ${owner} got ${value} at ${new Date(startedAt).toISOString()}`,
  );
}
