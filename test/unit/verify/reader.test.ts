import { expect, test } from 'vitest';
import { Reader } from '../../../src/verify/reader.ts';

test('no Secret is read from before one that has been read, which may be the release that wrote it', async () => {
  const [listed, stored] = [
    { release: '10', rendered: '9' },
    { release: '20', rendered: '19' },
  ];
  const asked: string[] = [];
  const client = {
    async find(path, { query }) {
      asked.push(query.resourceVersion);
      return { metadata: { resourceVersion: stored[path.split('/').at(-1)] } };
    },
  };
  const watched = { highestRevision: () => 1, resourceVersion: (_, name) => listed[name] };
  const reader = new Reader({ client, cluster: '', watched, justListed: true });
  for (const name of ['release', 'rendered'])
    await reader.source({ kind: 'Secret', namespace: 'shop', name });
  expect(asked).toEqual(['10', '20']);
});
