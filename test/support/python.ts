import { run, succeeded } from "./command.ts";

const CREATE_TIMEOUT_MS = 600_000;

/** A version manager's shim can be on PATH with nothing behind it, and Debian ships ensurepip separately. */
async function canMakeEnvironments(python: string): Promise<boolean> {
  return Bun.which(python) !== null && (await run([python, "-c", "import ensurepip, venv"])).code === 0;
}

async function creationCommand(folder: string, versions: readonly string[]): Promise<string[]> {
  for (const version of versions) {
    if (await canMakeEnvironments(`python${version}`)) return [`python${version}`, "-m", "venv", folder];
  }
  const best = `${versions[0]}`;
  if (Bun.which("micromamba")) {
    return ["micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", `python=${best}`, "pip"];
  }
  if (Bun.which("uv")) return ["uv", "venv", "--seed", "--python", best, folder];
  throw new Error(`Found no Python ${versions.join(" or ")} with venv on PATH, and no micromamba or uv to fetch one`);
}

/** Makes `folder` a Python environment with pip, on the first of `versions` that can be had. */
export async function createPythonEnvironment(folder: string, versions: readonly string[]): Promise<void> {
  succeeded(await run(await creationCommand(folder, versions), { timeoutMs: CREATE_TIMEOUT_MS }));
}
