import { expect, test } from "bun:test";
import type { Files } from "../../../src/io/io.ts";
import type { Stage } from "./stage.ts";

const PRIVATE = { mode: 0o600 };

export function filesContract(open: () => Stage): void {
  /** Each case starts with "folder/file", which holds ten digits. */
  function check(name: string, run: (files: Files, at: (name: string) => string) => Promise<void>): void {
    test(name, async () => {
      const { server, folder, finish } = open();
      await finish(server.files.makeDirectory(`${folder}/folder`, 0o700));
      await finish(server.files.write(`${folder}/folder/file`, "0123456789", PRIVATE));
      await finish(run(server.files, (name) => `${folder}/${name}`));
    });
  }
  const codeOf = (work: Promise<unknown>) => work.catch((error) => error.code ?? error.message);

  check("reads a file whole or in ranges, up to its end", async (files, at) => {
    const read = async (range?: { offset: number; length: number }) => `${await files.read(at("folder/file"), range)}`;
    expect(await read()).toBe("0123456789");
    expect(await read({ offset: 2, length: 3 })).toBe("234");
    expect(await read({ offset: 8, length: 2 ** 40 })).toBe("89");
    expect(await read({ offset: 11, length: 1 })).toBe("");
  });

  check("a file is written on from an offset, which cuts off the rest and leaves no gap", async (files, at) => {
    const write = (name: string, offset: number) => files.writeFrom(at(name), offset, Buffer.from("ab"), 0o600);
    await write("folder/file", 4);
    await write("folder/file", 6);
    await write("folder/new", 0);
    expect(await codeOf(write("folder/file", 9))).toContain("cannot go on at 9");
    expect([`${await files.read(at("folder/file"))}`, `${await files.read(at("folder/new"))}`]).toEqual([
      "0123abab",
      "ab",
    ]);
  });

  check("a path that leads nowhere is undefined", async (files, at) => {
    for (const name of ["absent", "folder/file/below"]) {
      for (const look of [files.read, files.stat, files.list, files.readLink, files.realPath]) {
        expect(await look(at(name))).toBeUndefined();
      }
    }
    expect(await files.list(at("folder/file"))).toBeUndefined();
  });

  check("what cannot be done fails with the system's code", async (files, at) => {
    expect(await codeOf(files.read(at("folder")))).toContain("not a regular file");
    expect(await codeOf(files.readLink(at("folder")))).toBe("EINVAL");
    expect(await codeOf(files.write(at("folder"), "", PRIVATE))).toBe("EISDIR");
    expect(await codeOf(files.write(at("absent/file"), "", PRIVATE))).toBe("ENOENT");
    expect(await codeOf(files.move(at("absent"), at("other")))).toBe("ENOENT");
    expect(await codeOf(files.move(at("folder/file"), at("absent/file")))).toBe("ENOENT");
    expect(await codeOf(files.makeDirectory(at("folder/file"), 0o700))).toBe("EEXIST");
  });

  check("a write puts a new file in the old one's place", async (files, at) => {
    const before = await files.stat(at("folder/file"));
    await files.write(at("folder/file"), "new", { mode: 0o400, durable: true });
    const after = await files.stat(at("folder/file"));
    expect(after).toMatchObject({ kind: "file", size: 3, mode: 0o100400 });
    expect(after?.ino).not.toBe(before?.ino);
    expect(await files.list(at("folder"))).toEqual([{ name: "file", kind: "file" }]);
  });

  check("changes the mode and the owner of a file that exists", async (files, at) => {
    const { uid = 0 } = (await files.stat(at("folder/file"))) ?? {};
    await files.setMode(at("folder/file"), 0o640);
    await files.setOwner(at("folder/file"), uid);
    expect(await files.stat(at("folder/file"))).toMatchObject({ mode: 0o100640, uid });
    expect(await files.setMode(at("absent"), 0o640).catch((error) => error.code)).toBe("ENOENT");
  });

  check("makes the folders that lead to a new one, and lists one level", async (files, at) => {
    await files.makeDirectory(at("folder/parent/private"), 0o700);
    await files.makeDirectory(at("folder/parent/private"), 0o755);
    expect(await files.stat(at("folder/parent/private"))).toMatchObject({ kind: "directory", mode: 0o40700 });
    const entries = await files.list(at("folder/"));
    expect(entries?.map(({ name, kind }) => `${name} ${kind}`).sort()).toEqual(["file file", "parent directory"]);
    expect(await files.realPath(at("folder/parent/../file"))).toBe(at("folder/file"));
  });

  check("moves and removes a whole folder, and no neighbour", async (files, at) => {
    await files.write(at("moved-not"), "", PRIVATE);
    await files.move(at("folder"), at("moved"));
    expect(`${await files.read(at("moved/file"))}`).toBe("0123456789");
    await files.remove(at("moved"));
    await files.remove(at("moved"));
    expect(await files.list(at(""))).toEqual([{ name: "moved-not", kind: "file" }]);
  });

  check("a watch names what changed, and a missing folder is no error", async (files, at) => {
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    const cancels = [at("folder"), at("absent")].map((folder) => files.watch(folder, resolve));
    await files.remove(at("folder/file"));
    expect(await promise).toBe("file");
    for (const cancel of cancels) cancel();
  });
}
