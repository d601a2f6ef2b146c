/** Made-up facts, about as large as a real minion's: 3 KB. None is taken from this machine. */

const SYSTEMS = [
  { os: "Debian", os_family: "Debian", osrelease: "12" },
  { os: "Ubuntu", os_family: "Debian", osrelease: "24.04" },
  { os: "Rocky", os_family: "RedHat", osrelease: "9.4" },
];
const ROLES = ["web", "db", "cache", "queue", "build"];

const SHARED = {
  swarm: true,
  kernel: "Linux",
  cpuarch: "x86_64",
  num_cpus: 4,
  mem_total: 7_950,
  saltversion: "3008.4",
  cpu_flags: Array.from({ length: 120 }, (_, index) => `flag${index}`),
  ...Object.fromEntries(
    Array.from({ length: 60 }, (_, index) => [`fact_${index}`, `value-${Bun.hash(`${index}`).toString(36)}`]),
  ),
};

export function grainsOf(id: string, number: number): Record<string, unknown> {
  const ipv4 = ["127.0.0.1", `10.${(number >> 16) & 255}.${(number >> 8) & 255}.${number & 255}`];
  return { id, host: id, ipv4, role: ROLES[number % ROLES.length], ...SYSTEMS[number % SYSTEMS.length], ...SHARED };
}
