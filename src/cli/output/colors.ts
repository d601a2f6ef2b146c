/** The escapes that Salt's default theme uses. */
const CODES = {
  red: "31",
  green: "32",
  blue: "34",
  magenta: "35",
  cyan: "36",
  boldRed: "1;31",
  boldGreen: "1;32",
  boldYellow: "1;33",
  boldBlue: "1;34",
  boldMagenta: "1;35",
};

export type Color = keyof typeof CODES;
export type Paint = (color: Color, text: string) => string;

export const colored: Paint = (color, text) => `\x1b[0;${CODES[color]}m${text}\x1b[0;0m`;
export const plain: Paint = (_color, text) => text;
