/** A generated type of `@kubernetes/client-node` as JSON has it, where times are text. */
export type Wire<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Wire<T[Key]> } : T;
