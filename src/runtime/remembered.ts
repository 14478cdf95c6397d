/** Makes the value for a key once. */
export function once<K, V>(values: Map<K, V>, key: K, make: () => V): V {
  const value = values.has(key) ? (values.get(key) as V) : make();
  values.set(key, value);
  return value;
}

/** As `once`, but a failure is forgotten, so that a later call tries again. */
export function remembered<K, V>(answers: Map<K, Promise<V>>, key: K, ask: () => Promise<V>): Promise<V> {
  return once(answers, key, () => {
    const answer = ask();
    answer.catch(() => answers.delete(key));
    return answer;
  });
}
