import type { Explanation, MarkFinding, Source, SourceKind } from '../adapter.ts';
import { ANNOTATION_PREFIX, IGNORE_ANNOTATION, isTrue } from '../api/annotations.ts';
import type { Inspector } from './inspector.ts';

/** Ours that work on an owner alone. The commands look for them on sources too. */
export const OWNER_ANNOTATIONS = ['enabled', 'sources', 'exclude', 'debounce', 'min-interval', 'hold'].map(
  (name) => ANNOTATION_PREFIX + name,
);

/** What a source's own annotations do, or fail to do. */
export function explainMarks(inspector: Inspector, source: Source): Explanation[] {
  return findingsOn(inspector, source).map(({ reason, message }) => ({ reason, message }));
}

/** The annotations on the chosen sources that have no effect. */
export function idleMarks(
  inspector: Inspector,
  isChosen: (source: Source) => boolean,
): [Source, Explanation][] {
  return [...inspector.sources.marked()].filter(isChosen).flatMap((source) =>
    findingsOn(inspector, source)
      .filter(({ idle }) => idle)
      .map((finding): [Source, Explanation] => [source, finding]),
  );
}

function findingsOn({ sources, adapters }: Inspector, source: Source): MarkFinding[] {
  const marks = sources.metadata(source)?.marks ?? {};
  return [
    ...explainOwn(source.kind, marks),
    ...adapters.flatMap((adapter) => adapter.explainMarks?.(source.kind, marks) ?? []),
  ];
}

function explainOwn(kind: SourceKind, marks: Readonly<Record<string, string>>): MarkFinding[] {
  return Object.entries(marks).flatMap(([name, value]): MarkFinding[] => {
    if (OWNER_ANNOTATIONS.includes(name)) {
      const message = `${name} has no effect on a ${kind}. Move it to the object that reads it.`;
      return [{ reason: 'MisplacedAnnotation', message, idle: true }];
    }
    if (name !== IGNORE_ANNOTATION || !isTrue(value)) return [];
    return [{ reason: 'Ignored', message: `It has ${name}: "true", so no change to it is a cause.` }];
  });
}
