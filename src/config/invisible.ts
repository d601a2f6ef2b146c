/** Characters that come with text copied from a web page. They look like a space or like nothing, but YAML keeps them. */
const INVISIBLE = /(?![ \t\n])[\p{Z}\p{Cc}\p{Cf}]/gu;

const codeOf = (character: string): string =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

export const revealInvisible = (text: string): string => text.replace(INVISIBLE, (found) => `<${codeOf(found)}>`);

export function invisibleProblem(text: string): string | undefined {
  const found = text.match(INVISIBLE)?.[0];
  return found && `holds an invisible character, ${codeOf(found)}; delete it, or type a plain space`;
}
