const TAKES_VALUE = [
  '-n',
  '--namespace',
  '-o',
  '--output',
  '--context',
  '--kubeconfig',
  '--config',
  '-l',
  '--selector',
];

/** Takes `-o=json`, and flags before the command's name, as kubectl does. */
export function asKubectlReads(args: string[], commands: string[]): string[] {
  const joined = args.map((argument) => argument.replace(/^(-[nol])=(?=.)/, '$1'));
  const at = joined.findIndex(
    (argument, i) => !argument.startsWith('-') && !TAKES_VALUE.includes(joined[i - 1] ?? ''),
  );
  const command = joined[at];
  return command && commands.includes(command) ? [command, ...joined.filter((_, i) => i !== at)] : joined;
}
