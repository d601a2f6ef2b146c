/** A site of ten formulas in gitfs. Its pillar has a file for each in `pillar_roots`, and secrets in git_pillar. */
import { Repository } from "../../test/support/git.ts";
import type { Settings } from "../../test/support/host.ts";
import { scratchFolder, writeFiles } from "../../test/support/scratch.ts";

const FORMULAS = ["users", "ssh", "sudo", "ntp", "syslog", "firewall", "monitoring", "backup", "nginx", "app"];

const forEachFormula = (files: (name: string) => Record<string, string>): Record<string, string> =>
  Object.assign({}, ...FORMULAS.map(files));

const topOf = (names: string[]): string => `base:\n  '*': [${names.join(", ")}]\n`;

const formula = (name: string) => ({
  [`${name}/defaults.yaml`]: "port: 1\nuser: nobody\n",
  [`${name}/map.jinja`]: `{% import_yaml "${name}/defaults.yaml" as defaults %}
{% set settings = salt["pillar.get"]("${name}", defaults, merge=True) %}`,
  [`${name}/files/main.conf`]: "port {{ settings.port }}\n".repeat(80),
  [`${name}/files/static.conf`]: `# ${name}\n`.repeat(400),
  [`${name}/init.sls`]: `{% from "${name}/map.jinja" import settings %}
{{ grains.home }}/${name}/main.conf:
  file.managed:
    - source: salt://${name}/files/main.conf
    - template: jinja
    - makedirs: True
    - context: {settings: {{ settings | json }} }
{{ grains.home }}/${name}/static.conf:
  file.managed: [source: salt://${name}/files/static.conf, makedirs: True]
`,
});

const pillarOf = (name: string) => ({
  [`${name}.sls`]: `${name}:\n  host: {{ grains["id"] }}\n  port: {{ 8000 if grains["kernel"] == "Linux" else 9000 }}\n`,
});

/** Gives the master's settings for it. */
export async function makeSite(): Promise<Settings> {
  const states = await Repository.with({ "top.sls": topOf(FORMULAS), ...forEachFormula(formula) });
  const secrets = await Repository.with({
    "top.sls": topOf(["secrets"]),
    "secrets.sls": 'secrets:\n  token: token-of-{{ grains["id"] }}\n',
  });
  const pillar = scratchFolder();
  writeFiles(pillar, { "top.sls": topOf(FORMULAS), ...forEachFormula(pillarOf) });
  return {
    fileserver_backend: ["gitfs"],
    gitfs_remotes: [states.url],
    gitfs_provider: "gitpython",
    pillar_roots: { base: [pillar] },
    ext_pillar: [{ git: [`master ${secrets.url}`] }],
    git_pillar_provider: "gitpython",
  };
}
