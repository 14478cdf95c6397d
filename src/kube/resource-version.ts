/** Orders two resourceVersions of one resource: they are decimal numbers of any length. */
export function compareVersions(a: string, b: string): number {
  if (a === b) return 0;
  return a.length - b.length || (a < b ? -1 : 1);
}

/** False if either is not known. */
export function hasReached(version: string | undefined, wanted: string | undefined): boolean {
  return version !== undefined && wanted !== undefined && compareVersions(version, wanted) >= 0;
}
