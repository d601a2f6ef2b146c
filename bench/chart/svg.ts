export const WIDTH = 820;
export const MARGIN = 20;

/** A part of the chart, drawn from its own top left corner. */
export interface Panel {
  height: number;
  shapes: string[];
}

const COLORS = {
  light: { paper: "#ffffff", ink: "#1f2328", faint: "#59636e", grid: "#d1d9e0", first: "#0969da", second: "#bc4c00" },
  dark: { paper: "#0d1117", ink: "#f0f6fc", faint: "#9198a1", grid: "#3d444d", first: "#4493f8", second: "#f0883e" },
};

type Color = keyof typeof COLORS.light;
type Attributes = Record<string, string | number>;

/** Every shape is painted in `currentColor`, which its class sets. */
export function shape(name: string, color: Color, attributes: Attributes, content = ""): string {
  const written = Object.entries(attributes).map(([key, value]) => {
    return `${key}="${typeof value === "number" ? Number(value.toFixed(1)) : value}"`;
  });
  return `<${name} class="${color}" ${written.join(" ")}>${Bun.escapeHTML(content)}</${name}>`;
}

export const label = (color: Color, x: number, y: number, words: string, more: Attributes = {}): string =>
  shape("text", color, { x, y, ...more }, words);

export const heading = (words: string): string =>
  label("ink", MARGIN, 16, words, { "font-weight": 600, "font-size": 15 });

export const line = (color: Color, x1: number, y1: number, x2: number, y2: number, width = 1): string =>
  shape("line", color, { x1, y1, x2, y2, "stroke-width": width });

/** Maps one range to another. */
export function linear(from: number, to: number, start: number, end: number): (value: number) => number {
  return (value) => start + ((end - start) * (value - from)) / (to - from);
}

export function logarithmic(from: number, to: number, start: number, end: number): (value: number) => number {
  const place = linear(Math.log(from), Math.log(to), start, end);
  return (value) => place(Math.log(value));
}

/** Round steps from 0 to `max` or just past it. */
export function ticksTo(max: number): number[] {
  const power = 10 ** Math.floor(Math.log10(max / 5));
  const step = power * ([1, 2, 5].find((factor) => 5 * factor * power >= max) ?? 10);
  return Array.from({ length: Math.ceil(max / step) + 1 }, (_, index) => index * step);
}

const rules = (colors: Record<Color, string>): string =>
  Object.entries(colors)
    .map(([name, color]) => `.${name}{color:${color}}`)
    .join("");

/** It has a background of its own, since a page's theme need not be the one that the reader's system prefers. */
export function documentOf(title: string, panels: Panel[]): string {
  let height = MARGIN;
  const groups = panels.map((panel) => {
    const group = [`<g transform="translate(0 ${height})">`, ...panel.shapes, "</g>"];
    height += panel.height + MARGIN;
    return group.join("\n");
  });
  const size = `width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}"`;
  const font = 'font-family="Helvetica, Arial, sans-serif" font-size="13"';
  const paint = "text,rect,circle{fill:currentColor}line,polyline{stroke:currentColor;fill:none}";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" ${size} ${font}>`,
    `<title>${Bun.escapeHTML(title)}</title>`,
    `<style>${paint}${rules(COLORS.light)}@media (prefers-color-scheme:dark){${rules(COLORS.dark)}}</style>`,
    shape("rect", "paper", { width: WIDTH, height, rx: 6 }),
    ...groups,
    "</svg>\n",
  ].join("\n");
}
