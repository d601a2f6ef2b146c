/** Salt's names for a Linux distribution, from its `os-release` file. */

/** By `ID`. Top files match on these names, which are often not the distribution's own. */
const DISTRIBUTIONS = new Map<string, [os: string, family: string]>([
  ["almalinux", ["AlmaLinux", "RedHat"]],
  ["alpine", ["Alpine", "Alpine"]],
  ["amzn", ["Amazon", "RedHat"]],
  ["arch", ["Arch", "Arch"]],
  ["centos", ["CentOS", "RedHat"]],
  ["debian", ["Debian", "Debian"]],
  ["fedora", ["Fedora", "RedHat"]],
  ["gentoo", ["Gentoo", "Gentoo"]],
  ["linuxmint", ["Mint", "Debian"]],
  ["ol", ["OEL", "RedHat"]],
  ["opensuse-leap", ["SUSE", "Suse"]],
  ["raspbian", ["Raspbian", "Debian"]],
  ["rhel", ["RedHat", "RedHat"]],
  ["rocky", ["Rocky", "RedHat"]],
  ["sles", ["SUSE", "Suse"]],
  ["ubuntu", ["Ubuntu", "Debian"]],
]);

export function osGrains(osRelease: string): Record<string, unknown> {
  const field = (name: string): string | undefined =>
    new RegExp(`^${name}=(["']?)(.*)\\1$`, "m").exec(osRelease)?.[2] || undefined;

  const fullName = field("NAME") ?? "Linux";
  const known = DISTRIBUTIONS.get(field("ID") ?? "");
  const relatives = (field("ID_LIKE") ?? "").split(" ").map((id) => DISTRIBUTIONS.get(id));
  const os = fullName === "CentOS Stream" ? fullName : (known?.[0] ?? fullName);
  const release = field("VERSION_ID") ?? "";
  const major = Number.parseInt(release, 10);
  const codename = field("VERSION_CODENAME");
  return {
    os,
    os_family: (known ?? relatives.find(Boolean))?.[1] ?? os,
    osrelease: release,
    ...(Number.isInteger(major) && { osmajorrelease: major }),
    ...(codename && { oscodename: codename }),
  };
}
