import type { Explanation, SourceKind } from '../adapter.ts';
import { ANNOTATION_PREFIX, IGNORE_ANNOTATION, isTrue } from '../api/annotations.ts';

/** Ours that work on an owner alone. The commands look for them on sources too. */
export const OWNER_ANNOTATIONS = ['enabled', 'sources', 'exclude', 'debounce', 'min-interval', 'hold'].map(
  (name) => ANNOTATION_PREFIX + name,
);
const RELOADER_OPT_IN = /(^|\.)reloader\.stakater\.com\/(auto|search|reload)$/;
const RELOADER_IGNORE = 'reloader.stakater.com/ignore';

/** What a source's own annotations do, or fail to do. */
export function explainMarks(kind: SourceKind, marks: Readonly<Record<string, string>>): Explanation[] {
  return Object.entries(marks).flatMap(([name, value]) => {
    if (RELOADER_OPT_IN.test(name) || OWNER_ANNOTATIONS.includes(name)) {
      const reader = RELOADER_OPT_IN.test(name) ? 'workload' : 'object';
      const message = `${name} has no effect on a ${kind}. Move it to the ${reader} that reads it.`;
      return { reason: 'MisplacedAnnotation', message };
    }
    if (name === IGNORE_ANNOTATION && isTrue(value)) {
      return { reason: 'Ignored', message: `It has ${name}: "true", so no change to it is a cause.` };
    }
    if (name === RELOADER_IGNORE && value === 'true') {
      return {
        reason: 'Ignored',
        message: `It has ${name}: "true", which workloads honour unless --no-reloader-annotations is set.`,
      };
    }
    return [];
  });
}
