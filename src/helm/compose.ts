import type { ValuesFormat } from '../adapter.ts';
import { parseValues } from './parse.ts';
import { setPath } from './target-path.ts';
import { emptyValues, merge, type Values } from './values.ts';

/** One step of a tool's merge: a values file, content for one path, or values that are already parsed. */
export type Layer =
  { bytes: Buffer; format?: ValuesFormat; targetPath?: string; literal?: boolean } | { values: Values };

/** Lays one layer over what came before it. It may change both. Throws `Unsure`. */
export function applyLayer(below: Values | undefined, layer: Layer, mostTokens: number): Values {
  const base = below ?? emptyValues();
  if ('values' in layer) return merge(base, layer.values);
  const { bytes, format = 'yaml', targetPath, literal } = layer;
  if (!targetPath) return merge(base, parseValues(bytes, format, mostTokens));
  setPath(base, targetPath, bytes, literal);
  return base;
}
