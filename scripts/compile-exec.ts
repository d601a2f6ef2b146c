/** Compiles `brine exec` to bytecode, unless that is done. See src/cli/exec/compiled.ts. */
import { rmSync, writeFileSync } from "node:fs";
import { COMPILED_FOLDER, digestOf, isCompiled, MANIFEST, type Manifest, ROOT } from "../src/cli/exec/compiled.ts";

if (!isCompiled(ROOT)) {
  process.chdir(ROOT);
  rmSync(MANIFEST, { force: true });
  const { metafile } = await Bun.build({
    entrypoints: ["src/cli/exec.ts"],
    outdir: COMPILED_FOLDER,
    target: "bun",
    format: "cjs",
    bytecode: true,
    metafile: true,
  });
  const sources = Object.keys(metafile?.inputs ?? {}).filter((path) => !path.includes("node_modules/"));
  if (sources.length === 0) throw new Error("the build did not name its sources");
  const inputs = ["package-lock.json", ...sources];
  writeFileSync(MANIFEST, JSON.stringify({ inputs, digest: digestOf(ROOT, inputs) } satisfies Manifest));
}
