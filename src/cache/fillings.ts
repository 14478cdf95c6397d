// Finds the keys and Helm values of a source that are empty or still encrypted, while its payload is at hand.
import type { Source } from '../adapter.ts';
import { type Filling, idOfKey, idOfPath, MOST_FILLED } from '../api/filling.ts';
import { isValues, type Value, type Values } from '../helm/values.ts';

/** How SOPS, age and Ansible Vault mark ciphertext. */
const CIPHERTEXT = ['ENC[AES256_GCM,data:', '-----BEGIN AGE ENCRYPTED FILE-----', '$ANSIBLE_VAULT;'];
/** `echo "$UNSET" | base64` gives a line end. */
const BLANK = ['', '\n', '\r\n'].map((text) => Buffer.from(text));

export function fillingOfKey({ kind }: Source, key: string, bytes: Buffer): Filling {
  const id = idOfKey(key);
  if (CIPHERTEXT.some((mark) => bytes.includes(mark))) return { id, key, flaw: 'encrypted' };
  // An empty key of a ConfigMap is an ordinary setting.
  return kind === 'Secret' && BLANK.some((blank) => blank.equals(bytes))
    ? { id, key, flaw: 'empty' }
    : { id, key };
}

/** The shallowest values first. `digestOf` gives the keyed digest of a path. */
export function fillingsOfValues(key: string, values: Values, digestOf: (path: string) => string): Filling[] {
  const nodes = childrenOf('', values);
  for (const [path, value] of nodes) if (nodes.length < MOST_FILLED) nodes.push(...childrenOf(path, value));
  return nodes.slice(0, MOST_FILLED).flatMap(([path, value]): Filling[] => {
    const id = idOfPath(digestOf(path));
    if (value === null || value === '') return [{ id, key, flaw: 'null' }];
    return typeof value === 'object' && Object.keys(value).length === 0 ? [] : [{ id, key }];
  });
}

/** The items of a list are told apart by their place, and so only while the list keeps its length. */
function childrenOf(path: string, value: Value): [string, Value][] {
  if (Array.isArray(value))
    return value.slice(0, MOST_FILLED).map((item, index) => [`${path}[${index}/${value.length}]`, item]);
  const entries = isValues(value) ? Object.entries(value).slice(0, MOST_FILLED) : [];
  return entries.map(([name, item]) => [path + JSON.stringify(name), item]);
}
