// The three kinds of patch. None changes its input.
import { jsonpatch } from 'json-p3';

const isMap = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);

export function mergePatch(target: any, patch: any) {
  if (!isMap(patch)) return patch;
  const merged = isMap(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}

export function jsonPatch(target: object, operations: any[]): any {
  return jsonpatch.apply(operations, JSON.parse(JSON.stringify(target)));
}

/** Forced server-side apply, with lists as single values: what the manager no longer applies goes. */
export function applyPatch(target: any, lastApplied: any, applied: any) {
  if (!isMap(applied)) return applied;
  const merged = isMap(target) ? { ...target } : {};
  for (const key of Object.keys(isMap(lastApplied) ? lastApplied : {})) {
    if (key in applied) continue;
    merged[key] = isMap(lastApplied[key]) ? applyPatch(merged[key], lastApplied[key], {}) : {};
    if (Object.keys(merged[key]).length === 0) delete merged[key];
  }
  for (const [key, value] of Object.entries(applied))
    merged[key] = applyPatch(merged[key], lastApplied?.[key], value);
  return merged;
}
