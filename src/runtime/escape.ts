/** What JSON and YAML let through, and yet drives a terminal or turns its text around. */
const UNSAFE = /[\u007f-\u009f\u2028\u2029\p{Bidi_Control}]/gu;

/** Writes those characters as `\uXXXX`. Inside a JSON string, that leaves the value as it is. */
export function escapeUnsafe(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
