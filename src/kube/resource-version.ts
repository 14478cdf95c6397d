/** Orders two resourceVersions of one resource: they are decimal numbers of any length. */
export function compareVersions(a: string, b: string): number {
  if (a === b) return 0;
  return a.length - b.length || (a < b ? -1 : 1);
}
