import { expect, test } from "bun:test";
import { checkId, checkJid } from "../../src/wire/names.ts";
import { expectRefusal } from "./feed.ts";

test("ordinary ids pass", () => {
  for (const id of ["web-1.example.com", "a..b", "wéb 1", "a".repeat(255)]) expect(checkId(id)).toBe(id);
});

test("an id that cannot name a key file is refused", () => {
  for (const id of [
    "",
    ".",
    "..",
    ".hidden",
    "a/b",
    "a\\b",
    "a\0",
    "a\n",
    "a\ufffd",
    "a".repeat(256),
    "é".repeat(128),
  ]) {
    expectRefusal(() => checkId(id), "not a valid minion id");
  }
});

test("ordinary jids pass", () => {
  for (const jid of ["20260102030405000001", "20260102030405000001_77", "req", "1".repeat(128)]) {
    expect(checkJid(jid)).toBe(jid);
  }
});

test("a jid that could forge a tag is refused", () => {
  for (const jid of ["", "1/ret/web", "1\\2", "1\n", "1".repeat(129)])
    expectRefusal(() => checkJid(jid), "not a valid jid");
});
