const EXACT_VERSION = /^v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;
const ARCHIVE = /^https?:[^?]*\.t(ar\.)?gz$/;
const REMOTE = /:\/\/|::|^git@|^[\w.-]+\.[a-z]+\//;
/** Fleet keeps the charts that it has downloaded under `.chart/`. */
const FETCHED_DEPENDENCY = /^(?!\.chart\/)(.*\/)?charts\/[^/]+\.tgz$/;

export interface HelmOptions {
  repo?: string;
  chart?: string;
  version?: string;
  disableDependencyUpdate?: boolean;
}

export interface ChartedSpec {
  helm?: HelmOptions;
  targets?: { helm?: HelmOptions }[];
  resources?: { name?: string }[];
  /** The resources are in a registry. */
  contentsId?: string;
}

/** Of a HelmOp's chart, which is always a remote one. */
export function isPinned({ repo, chart = '', version = '' }: HelmOptions = {}): boolean {
  return (!repo && /^https?:/.test(chart)) || EXACT_VERSION.test(version);
}

/** Whether a GitRepo's Job could build this Bundle from other charts at the same commit. In doubt, it could. */
export function hasFloatingChart({ helm, targets = [], resources = [], contentsId }: ChartedSpec): boolean {
  const floats = ({ repo, chart = '', version = '' }: HelmOptions = {}) =>
    repo || chart.startsWith('oci:')
      ? !EXACT_VERSION.test(version)
      : REMOTE.test(chart) && !ARCHIVE.test(chart);
  if (floats(helm) || targets.some((target) => target.helm && floats({ ...helm, ...target.helm })))
    return true;
  if (helm?.disableDependencyUpdate) return false;
  return Boolean(contentsId) || resources.some(({ name = '' }) => FETCHED_DEPENDENCY.test(name));
}
