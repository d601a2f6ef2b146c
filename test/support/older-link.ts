/** Preloaded into a daemon, this makes it greet as the Brine did that spoke the version in `OLDER_LINK_VERSION`. */
const version = Number(process.env.OLDER_LINK_VERSION);

const CHANGES = [
  // Bytecode would pass these changes by.
  { filter: /cli\/compiled\.ts$/, from: /isCompiled\(ROOT, verb\)/, to: "false" },
  { filter: /link\/brine\/messages\.ts$/, from: /LINK_VERSION = \d+/, to: `LINK_VERSION = ${version}` },
  { filter: /link\/brine\/greeting\.ts$/, from: version < 2 ? /^ {4}(release|zstd),$/gm : /^ {4}zstd,$/m, to: "" },
  { filter: /jobs\/wanted-tags\.ts$/, from: /^ {4}parts\.questions\.answer\(.*$/m, to: "" },
];

Bun.plugin({
  name: "older link",
  setup(build) {
    for (const { filter, from, to } of CHANGES) {
      build.onLoad({ filter }, async ({ path }) => {
        return { contents: (await Bun.file(path).text()).replace(from, to), loader: "ts" };
      });
    }
  },
});
