/** Compiles some commands to bytecode, unless that is done. See src/cli/compiled.ts. */
import { rmSync, writeFileSync } from "node:fs";
import {
  COMPILED_COMMANDS,
  COMPILED_FOLDER,
  digestOf,
  isCompiled,
  type Manifest,
  manifestOf,
  ROOT,
} from "../src/cli/compiled.ts";

process.chdir(ROOT);
for (const verb of COMPILED_COMMANDS.filter((each) => !isCompiled(ROOT, each))) {
  rmSync(manifestOf(verb), { force: true });
  const { metafile } = await Bun.build({
    entrypoints: [`src/cli/${verb}.ts`],
    outdir: COMPILED_FOLDER,
    target: "bun",
    format: "cjs",
    bytecode: true,
    metafile: true,
  });
  const sources = Object.keys(metafile?.inputs ?? {}).filter((path) => !path.includes("node_modules/"));
  if (sources.length === 0) throw new Error("the build did not name its sources");
  const inputs = ["package-lock.json", ...sources];
  writeFileSync(manifestOf(verb), JSON.stringify({ inputs, digest: digestOf(ROOT, inputs) } satisfies Manifest));
}
