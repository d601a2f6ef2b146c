import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadMaster } from "../../../src/config/load.ts";
import { files } from "../../../src/io/files.ts";
import { passwordFits, secretOf } from "../../../src/jobs/access/passwords.ts";
import { folderWith } from "../../config/folder.ts";

async function signsIn(options: object, content: string, username: string, password: string): Promise<boolean> {
  const master = JSON.stringify({ external_auth: { file: { "^filename": join("$DIR", "users"), ...options } } });
  const source = loadMaster(folderWith({ master, users: content })).settings.access.modules.get("file")?.source;
  if (!source) throw new Error("the module was not read");
  const secret = await secretOf(files, source, username);
  return secret !== undefined && passwordFits(source, secret, username, password);
}

const HTPASSWD = { "^filetype": "htpasswd" };
const digest = (type: "md5" | "sha256" | "sha512"): string => new Bun.CryptoHasher(type).update("pw").digest("hex");

// The Apache hashes are from OpenSSL and libcrypt.
// biome-ignore format: a table
test.each<[string, object, string, string?]>([
  ["plain text", {}, "alfred:x\nfreda:fred\nfred:pw"],
  ["a file from Windows, with blank lines", {}, "\ufefffred:pw\r\n\r\nanna:x\r\n"],
  ["a file whose first lines are short", {}, "\n# fred\n  fred:pw  \n"],
  ["other fields", { "^field_separator": "|", "^username_field": 3, "^password_field": "1" }, "pw|x|fred"],
  ["MD5", { "^hashtype": "md5" }, `fred:${digest("md5")}`],
  ["SHA-256", { "^hashtype": "sha256" }, `fred:${digest("sha256")}`],
  ["SHA-512", { "^hashtype": "sha512" }, `fred:${digest("sha512")}`],
  ["Apache's MD5", HTPASSWD, "fred:$apr1$Xy1.abcd$xRqCIdL0YstUVHZcC8h/c0"],
  ["Apache's MD5 of a long password", HTPASSWD, "fred:$apr1$Xy1.abcd$EVYHxdcJAii47KLLewWki0", "pässword with spaces and more than sixteen bytes"],
  ["crypt's MD5", HTPASSWD, "fred:$1$abc$Kb85XxsXB.VXinPhbS4431"],
  ["Apache's SHA-1", HTPASSWD, "fred:{SHA}GpHWL3ymc5liWkNopqtdSjuqYHM="],
  ["bcrypt", HTPASSWD, "fred:$2y$04$abcdefghijklmnopqrstuuyvPXIbu7xe6/CED2DzX8z6Si09MlzlW"],
  ["bcrypt of a long password", HTPASSWD, "fred:$2y$04$abcdefghijklmnopqrstuubzadhGtS2zEF.gu0yd0opP6cVzb.e0i", "x".repeat(80)],
  ["htdigest", { "^filetype": "htdigest", "^realm": "ops" }, "fred:dev:00\nfred:ops:bc2427c94702a368efece026703bf8fe"],
])("%s takes only the right password", async (_what, options, content, password = "pw") => {
  expect(await signsIn(options, content, "fred", password)).toBe(true);
  expect(await signsIn(options, content, "fred", `!${password}`)).toBe(false);
  expect(await signsIn(options, content, "fre", password)).toBe(false);
});

test("neither a line that is commented out nor a hash signs anyone in", async () => {
  expect(await signsIn({}, "#fred:pw", "#fred", "pw")).toBe(false);
  expect(await signsIn({ "^hashtype": "md5" }, `fred:${digest("md5")}`, "fred", digest("md5"))).toBe(false);
  await expect(signsIn(HTPASSWD, "fred:abJnggxhB/yWI", "fred", "abJnggxhB/yWI")).rejects.toThrow("htpasswd -B");
});
