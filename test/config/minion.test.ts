import { expect, test } from "bun:test";
import { loadMinion } from "../../src/config/load.ts";
import { folderWith } from "./folder.ts";

test.each([
  [false, { rack: 1 }],
  [true, { rack: 1, city: "Oslo" }],
])("the grains setting wins over the grains file, with grains_deep_merge: %p", (deep, place) => {
  const dir = folderWith({
    minion: `grains: {place: {rack: 1}}\ngrains_deep_merge: ${deep}`,
    grains: "place: {rack: 2, city: Oslo}\nroles: [web]",
  });
  expect(loadMinion(dir).settings.grains).toEqual({ place, roles: ["web"] });
});
