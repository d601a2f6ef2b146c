import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { findSaltPython, installedRelease } from "../../src/config/salt-python.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";

/** `ROOT` stands for the folder, whose `bin` is the path. */
function found(files: Record<string, string>, link?: string): string | undefined {
  const root = scratchFolder();
  const texts = Object.entries(files).map(([name, text]) => [name, text.replaceAll("ROOT", root)]);
  writeFiles(root, { "bin/other": "", ...Object.fromEntries(texts) });
  if (link) symlinkSync(join(root, link), join(root, "bin/salt-call"));
  return findSaltPython(undefined, `/nowhere:${root}/bin`)?.join(" ").replaceAll(root, "ROOT");
}

test("the Python of salt-call is found from its first line", () => {
  expect(found({ "bin/salt-call": "#!ROOT/venv/python\n", "venv/python": "" })).toBe("ROOT/venv/python");
  expect(found({ "bin/salt-call": "#! ROOT/python3.9 -s\r\n", "python3.9": "" })).toBe("ROOT/python3.9 -s");
  expect(found({ "bin/salt-call": "#!/usr/bin/env python3\n", "bin/python3": "" })).toBe("ROOT/bin/python3");
});

test("that of a shell wrapper is found beside it", () => {
  const onedir = { "opt/salt/salt-call": "#!/bin/sh\n", "opt/salt/bin/python3": "", "bin/python3": "" };
  expect(found(onedir, "opt/salt/salt-call")).toBe("ROOT/opt/salt/bin/python3");
  expect(found({ "venv/salt-call": "#!/bin/sh\n", "venv/python3": "" }, "venv/salt-call")).toBe("ROOT/venv/python3");
});

test("a host has no Salt without salt-call, or once its Python has gone", () => {
  expect(found({ "bin/python3": "" })).toBeUndefined();
  expect(found({ "bin/salt-call": "#!ROOT/gone/python\n", "bin/python3": "" })).toBeUndefined();
});

test("salt_python must name a file", () => {
  expect(findSaltPython(process.execPath)).toEqual([process.execPath]);
  expect(() => findSaltPython("/nowhere/python")).toThrow("brine.salt_python is /nowhere/python, but there is no such");
});

test("the release is read from the name of Salt's package, unless there are two", () => {
  const root = scratchFolder();
  const install = (name: string) => writeFiles(root, { [`lib/python3.10/site-packages/${name}/METADATA`]: "" });
  const release = () => installedRelease(join(root, "bin/python3"));
  install("salt_lint-0.9.dist-info");
  expect(release()).toBeUndefined();
  install("salt-3007.16.dist-info");
  expect(release()).toBe(3007);
  install("salt-3006.1.egg-info");
  expect(release()).toBeUndefined();
});
