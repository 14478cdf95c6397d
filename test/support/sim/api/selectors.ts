// Label and field selectors: `key`, `!key`, `key=value` and `key!=value`.
import type { Manifest } from '../../cluster/api.ts';

function termsOf(selector: string | null, read: (object: Manifest, key: string) => unknown) {
  return (selector ? selector.split(',') : []).map((term) => {
    const [, not, key, operator, value] = /^(!?)([\w./-]+)(?:(!=|==?)([\w.-]*))?$/.exec(term) ?? [];
    if (!key) throw new Error(`The in-memory API does not know the selector "${term}"`);
    if (!operator) return (object: Manifest) => (read(object, key) === undefined) === Boolean(not);
    return (object: Manifest) => (read(object, key) === value) === (operator !== '!=');
  });
}

export function selectorOf(query: URLSearchParams, namespace: string | undefined) {
  const terms = [
    ...termsOf(query.get('labelSelector'), ({ metadata }, key) => metadata.labels?.[key]),
    ...termsOf(query.get('fieldSelector'), (object, path) =>
      path.split('.').reduce((part, key) => part?.[key], object),
    ),
  ];
  return (object: Manifest) =>
    (!namespace || object.metadata.namespace === namespace) && terms.every((term) => term(object));
}
