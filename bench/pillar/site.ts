/** The pillar of a made-up site: for each minion a top file, 12 SLS files and 3 imports, with Jinja in 6 of them. */

const ROLES = ["web", "db", "cache", "queue", "build"];
const SERVICES = ["ssh", "ntp", "sudo", "syslog", "monitoring", "firewall"];

const lines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");
const token = (seed: string): string => new Bun.CryptoHasher("sha512").update(seed).digest("base64");

const TOP = `base:
  '*':
    - common
    - users
  'G@os_family:Debian':
    - os.debian
  'os_family:RedHat':
    - match: grain
    - os.redhat
${ROLES.map((role) => `  'G@role:${role} and not E@.*-retired$':\n    - roles.${role}`).join("\n")}
  '10.0.0.0/16':
    - match: ipcidr
    - sites.north
${lines(20, (index) => `  'special-${index}.*':\n    - hosts.special`)}
  '{{ grains.id }}':
    - hosts.generic
`;

const COMMON = `include:
${SERVICES.map((name) => `  - .${name}`).join("\n")}

timezone: UTC
motd: |
  This is {{ grains.id }}, a {{ grains.role }} host on {{ grains.os }} {{ grains.osrelease }}.
  It is managed by Salt.
`;

const service = (name: string): string => `${name}:
  enabled: True
  options:
${lines(12, (index) => `    option_${index}: ${[index * 100, "yes", `/etc/${name}/${index}.conf`][index % 3]}`)}
  allow:
${lines(4, (index) => `    - 192.0.2.${16 * index}/28`)}
`;

const ACCOUNTS = lines(
  20,
  (index) => `user${index}:
  uid: ${2000 + index}
  roles: [${index % 4 === 0 ? "all" : ROLES[index % ROLES.length]}, ${ROLES[(index + 2) % ROLES.length]}]
  key: ssh-ed25519 ${token(`user${index}`)}`,
);

const USERS = `{% import_yaml 'users/accounts.yaml' as accounts %}
users:
{%- for name, account in accounts | dictsort if 'all' in account.roles or grains.role in account.roles %}
  {{ name }}:
    uid: {{ account.uid }}
    home: /home/{{ name }}
    groups: {{ (['staff'] + (['sudo'] if 'all' in account.roles else [])) | json }}
    ssh_keys:
      - {{ account.key }} {{ name }}@example.com
{%- endfor %}
`;

const DEFAULTS = `default: {user: app, config: /etc/app, workers_per_cpu: 2}
Debian: {package: app-server, log: /var/log/app}
RedHat: {package: app, log: /var/log/appd, user: appd}
`;

const MAP = `{% import_yaml 'lib/defaults.yaml' as defaults %}
{% set app = salt['grains.filter_by'](defaults, grain='os_family', base='default') %}
`;

const role = (name: string): string => `{% from 'lib/map.jinja' import app with context %}
${name}:
  package: {{ app.package }}
  user: {{ app.user }}
  listen: {{ salt['grains.get']('ipv4') | last }}
  workers: {{ grains.num_cpus * app.workers_per_cpu }}
  memory_mb: {{ (grains.mem_total * 0.6) | int }}
  instances:
{%- for number in range(5) %}
    ${name}-{{ number }}:
      port: {{ 8000 + number }}
      log: {{ app.log }}/{{ grains.id }}-{{ number }}.log
{%- endfor %}
  password: ${token(name)}
firewall:
  options: {${name}_open: True}
`;

const system = (manager: string): string => `packages:
  manager: ${manager}
  wanted:
${lines(25, (index) => `    - ${manager}-package-${index}`)}
`;

export const PILLAR_FILES: Record<string, string> = {
  "top.sls": TOP,
  "common/init.sls": COMMON,
  ...Object.fromEntries(SERVICES.map((name) => [`common/${name}.sls`, service(name)])),
  "users/init.sls": USERS,
  "users/accounts.yaml": ACCOUNTS,
  "lib/defaults.yaml": DEFAULTS,
  "lib/map.jinja": MAP,
  ...Object.fromEntries(ROLES.map((name) => [`roles/${name}.sls`, role(name)])),
  "os/debian.sls": system("apt"),
  "os/redhat.sls": system("dnf"),
  "sites/north.sls": "site: north\nntp:\n  servers: [ntp1.example.com, ntp2.example.com]\n",
  "hosts/special.sls": "special: True\n",
  "hosts/generic.sls":
    "backup:\n  name: {{ grains.id | replace('-', '_') | upper }}\n  hour: {{ grains.id | length }}\n",
};
