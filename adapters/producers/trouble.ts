import { describeCommand, nameOf, type Production, type Resource } from '../../src/adapter.ts';

export interface Trouble {
  failing: boolean;
  behind: boolean;
}

export function troubleOf(producer: Resource<Trouble>): Pick<Production, 'failing' | 'behind'> {
  const remedy = `See: ${describeCommand(producer)}`;
  const { failing, behind } = producer.state;
  return {
    ...(failing && {
      failing: { reason: 'SyncFailing', message: `${nameOf(producer)} is failing.`, remedy },
    }),
    ...(behind && { behind: { reason: 'NotSynced', message: 'It has yet to write its Secret.', remedy } }),
  };
}
