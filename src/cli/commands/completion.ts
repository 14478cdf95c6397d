import tab from '@bomb.sh/tab/commander';
import type { Command } from 'commander';

/** It completes the commands that have been added so far, and their flags. */
export function addCompletionCommand(program: Command): void {
  tab(program, { completionCommandName: 'completion' });
  program.commands
    .find((command) => command.name() === 'completion')
    ?.description('Print a script that completes commands and flags in your shell')
    .addHelpText(
      'after',
      `
Examples:
  # For bash, in ~/.bashrc; it needs the bash-completion package
  source <(gitops-resync completion bash)

  # For zsh, in ~/.zshrc after compinit
  source <(gitops-resync completion zsh)

  # For fish
  gitops-resync completion fish > ~/.config/fish/completions/gitops-resync.fish`,
    );
}
