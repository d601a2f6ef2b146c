import { Unjudgeable } from "../errors.ts";

export type CharacterTest = (code: number) => boolean;

/** Looks at a place in the text, which is a list of code points. */
export type PlaceTest = (text: readonly number[], at: number) => boolean;

export interface Repeat {
  kind: "repeat";
  body: Node;
  min: number;
  max: number;
  lazy: boolean;
}

export type Node =
  | { kind: "character"; test: CharacterTest }
  | { kind: "place"; test: PlaceTest }
  | { kind: "sequence" | "choice"; parts: Node[] }
  | { kind: "group"; body: Node; number: number | undefined }
  | { kind: "reference"; number: number }
  /** `back` is how far before the place its body starts. */
  | { kind: "look"; body: Node; back: number; negated: boolean }
  | Repeat;

/** How many characters it matches, or NaN if that varies. */
export function widthOf(node: Node): number {
  switch (node.kind) {
    case "character":
      return 1;
    case "place":
    case "look":
      return 0;
    case "group":
      return widthOf(node.body);
    case "sequence":
      return node.parts.reduce((sum, part) => sum + widthOf(part), 0);
    case "choice":
      return node.parts.map(widthOf).reduce((first, other) => (first === other ? first : Number.NaN));
    case "repeat": {
      const width = widthOf(node.body);
      if (node.max === 0 || width === 0) return 0;
      return node.min === node.max ? width * node.min : Number.NaN;
    }
    case "reference":
      throw new Unjudgeable();
  }
}
