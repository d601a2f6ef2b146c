import { expect, test } from "bun:test";
import { loadMinion } from "../../src/config/load.ts";
import { folderWith } from "./folder.ts";

const MINION = `id: web1
master:
  - top.example.com
master_port: 4510
cache_jobs: True
grains:
  city: Zürich
  note: |
    two
    lines
brine:
  memory: 64 MiB
`;

const afterValues = (tail: string) => (text: string) => text.replace(/: [^|\n]+$/gm, `$&${tail}`);

const SAVED: Record<string, (text: string) => string> = {
  "as it is": (text) => text,
  "with a byte-order mark": (text) => `\ufeff${text}`,
  "with Windows line ends": (text) => text.replaceAll("\n", "\r\n"),
  "with old Mac line ends": (text) => text.replaceAll("\n", "\r"),
  "with mixed line ends": (text) => text.replace(/(\d)\n/g, "$1\r\n"),
  "with no last line end": (text) => text.trimEnd(),
  "with document markers": (text) => `---\n${text}...\n`,
  "with tabs after colons": (text) => text.replaceAll(": ", ":\t"),
  "with trailing blanks": afterValues(" \t"),
  "with trailing comments": afterValues("\t# why: because"),
  "with quoted numbers": (text) => text.replace("4510", '"4510"'),
  "with a no-break space in a size": (text) => text.replace("64 ", "64\u00a0"),
  "indented as a whole": (text) => text.replace(/^(?=.)/gm, "  "),
  "below a commented sample": (text) => `##### Settings #####\n#master: salt\n#\tid:\u00a0{{ x }}\n \n${text}`,
};

test.each(Object.entries(SAVED))("a file %s", (_name, save) => {
  const { settings, ignored } = loadMinion(folderWith({ minion: save(MINION) }));
  expect(ignored).toEqual([]);
  expect(settings).toMatchObject({
    uplink: { id: "web1", masters: [{ host: "top.example.com", port: 4510 }] },
    cache_jobs: true,
    grains: { city: "Zürich", note: "two\nlines\n" },
    brine: { memory: 64 * 1024 * 1024 },
  });
});

test.each(["", "# all\n# comments\n", "---\n", "master_port:\ngrains:\nbrine:\n"])("%j sets nothing", (minion) => {
  expect(loadMinion(folderWith({ minion }))).toEqual(loadMinion(folderWith({})));
});
