import { lengthOf } from "../repr.ts";

const WIDTH = 80;

/** Text in the making, which knows where its line stands. */
export class Page {
  text = "";
  private column = 0;
  /** Whether the line holds only indentation and marks such as `-`, after which a nested block may begin. */
  private blank = true;
  /** Whether a word may follow without a space before it. */
  private spaced = true;

  get overfull(): boolean {
    return this.column > WIDTH;
  }

  /** Directly after what is there. */
  append(text: string): void {
    this.text += text;
    this.column += lengthOf(text);
    this.blank = false;
    this.spaced = false;
  }

  word(text: string): void {
    this.append(this.spaced ? text : ` ${text}`);
  }

  open(bracket: string): void {
    this.word(bracket);
    this.spaced = true;
  }

  mark(text: "-" | "?" | ":"): void {
    const { blank } = this;
    this.word(text);
    this.blank = blank;
  }

  endLine(ending = "\n"): void {
    this.text += ending;
    this.column = 0;
    this.blank = true;
    this.spaced = true;
  }

  /** Goes to that column, on a new line unless this one is still blank. */
  indentTo(column: number): void {
    if (!this.blank || this.column > column || (this.column === column && !this.spaced)) this.endLine();
    this.text += " ".repeat(column - this.column);
    this.column = column;
    this.spaced = true;
  }
}
