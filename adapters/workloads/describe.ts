import type { Description, Explanation, Resource, View } from '../../src/adapter.ts';
import { idleOnWorkload, SELECTS_NOTHING } from './idle-annotations.ts';
import { reportClass } from './pod-status.ts';
import { selectReferences } from './references.ts';
import { asksForReloads, readPausePeriod, readRules, type Rules } from './reloader.ts';
import { isIdle, type Workload } from './state.ts';

export interface Settings {
  /** Track workloads that have not opted in. */
  all: boolean;
  honoursReloader: boolean;
}

/** A workload, and the object that holds its pod template: itself, or a Rollout's `workloadRef`. */
export interface Subject {
  owner: Resource<Workload>;
  holder: Resource<Workload>;
}

const LEFT_TO_RELOADER: Explanation = {
  reason: 'ReloaderAnnotationsOff',
  message:
    'Its Reloader annotations are not honoured under --no-reloader-annotations. Drop that flag once Reloader has stopped.',
};

const MISPLACED_OPT_IN: Explanation = {
  reason: 'MisplacedAnnotation',
  message: "gitops-resync.io/enabled has no effect on the pod template. Move it to the workload's metadata.",
};

export function enabledValue(annotations: Resource['annotations']): string | undefined {
  return annotations.enabled?.trim().toLowerCase();
}

export function describeWorkload({ owner, holder }: Subject, settings: Settings, view: View): Description {
  const { honoursReloader } = settings;
  const { template } = holder.state;
  const written = writtenRules({ owner, holder });
  const asked = Object.values(written).some(asksForReloads);
  const rules = honoursReloader ? written : readRules([]);
  const pause = honoursReloader ? pauseOf(holder) : {};
  // A debounce is capped by its own length, so it is the same fixed window as Reloader's pause.
  const annotations = {
    ...(pause.period && { debounce: pause.period }),
    ...holder.annotations,
    ...owner.annotations,
  };

  const optIn = optInOf(asked, settings);
  // A workload that is not tracked still lists what it reads, so that `why` can name it.
  const everything = enabledValue(annotations) === 'true' || optIn === 'required';
  const { references, unsynced } = selectReferences({
    namespace: owner.namespace,
    template,
    rules: widen(rules, everything, settings.all),
    honoursReloader,
    view,
  });
  const tracked = optIn !== 'required' || enabledValue(annotations) === 'true';
  const problems = [...Object.values(rules).flatMap((rule) => rule.problems), pause.problem ?? []].flat();
  const gaps = [
    asked && !honoursReloader && LEFT_TO_RELOADER,
    !tracked && template.misplacedOptIn && MISPLACED_OPT_IN,
    tracked && asked && problems.length + references.length + unsynced.length === 0 && SELECTS_NOTHING,
  ];
  return {
    references,
    reported: (tracked ? unsynced : []).map((name) =>
      reportClass(owner, name, template.providerClasses?.includes(name) ?? false, view),
    ),
    findings: honoursReloader ? idleAnnotations({ owner, holder }, tracked) : [],
    annotations,
    optIn,
    idle: isIdle(owner.state),
    caveat: 'A container that starts or restarts reads the new content all the same.',
    template: { arrivedAt: holder.state.lineage.arrivedAt, unchangedSince: holder.state.stirredAt },
    checksums: template.checksums ?? [],
    warnings: [...new Set(problems)],
    gap: gaps.find(Boolean) || undefined,
  };
}

function writtenRules({ owner, holder }: Subject): Rules {
  const places = [...new Set([owner, holder])].map(({ state }) => state.reloader ?? {});
  return readRules(places, holder.state.template.reloader);
}

function pauseOf({ type, state }: Resource<Workload>): ReturnType<typeof readPausePeriod> {
  return type.kind === 'Deployment' ? readPausePeriod(state.reloader) : {};
}

function idleAnnotations({ owner, holder }: Subject, tracked: boolean): Explanation[] {
  return [...new Set([owner, holder])].flatMap(({ type, state }) =>
    idleOnWorkload({
      kind: type.kind,
      own: state.reloader ?? {},
      template: state.template.reloader ?? {},
      tracked,
    }),
  );
}

function optInOf(askedReloader: boolean, { all, honoursReloader }: Settings): Description['optIn'] {
  // While Reloader runs, its workloads stay its own, even under --workloads-all.
  if (askedReloader) return honoursReloader ? 'given' : 'required';
  return all ? undefined : 'required';
}

function widen(rules: Rules, everything: boolean, byDefault: boolean): Rules {
  const widened = (type: keyof Rules) => ({
    ...rules[type],
    auto: everything || (rules[type].auto ?? byDefault),
  });
  return {
    Secret: widened('Secret'),
    ConfigMap: widened('ConfigMap'),
    SecretProviderClass: widened('SecretProviderClass'),
  };
}
