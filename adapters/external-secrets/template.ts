import type { SourceKind } from '../../src/adapter.ts';

interface TemplateRef {
  name: string;
  items?: { key: string }[];
}

export interface Template {
  mergePolicy?: string;
  data?: Record<string, string>;
  templateFrom?: { secret?: TemplateRef; configMap?: TemplateRef }[];
}

export interface TemplateInput {
  kind: SourceKind;
  name: string;
  key?: string;
}

/** They are read at each sync, and a change to one starts none. */
export function templateInputs({ templateFrom = [] }: Template = {}): TemplateInput[] {
  const inputs = (kind: SourceKind, from?: TemplateRef) =>
    from
      ? (from.items?.length ? from.items : [{ key: undefined }]).map(({ key }) => ({
          kind,
          name: from.name,
          key,
        }))
      : [];
  return templateFrom.flatMap(({ secret, configMap }) => [
    ...inputs('Secret', secret),
    ...inputs('ConfigMap', configMap),
  ]);
}
