import { expect, test } from "bun:test";
import { withAddress } from "../../src/config/interface.ts";

const V6 = { address: "::1", family: 6 };
const V4 = { address: "127.0.0.1", family: 4 };

test.each([
  [null, [V6, V4], V4],
  [true, [V4, V6], V6],
  [false, [V6], V6],
])("with ipv6: %j, a name with %j means %j", async (ipv6, found, { address }) => {
  expect((await withAddress({ interface: "salt", ipv6 }, async () => found)).interface).toBe(address);
});

test("a name without an address is an error, and an address is not looked up", async () => {
  const fail = () => Promise.reject(new Error("ENOTFOUND"));
  await expect(withAddress({ interface: "salt", ipv6: null }, fail)).rejects.toThrow(
    "interface is salt, but no address",
  );
  expect((await withAddress({ interface: "::", ipv6: null }, fail)).interface).toBe("::");
});
