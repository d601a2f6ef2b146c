"""Salt leaves out a git_pillar remote that it cannot check out. Here that raises, and so ends up in `_errors`."""

import contextlib
import os

import salt.utils.gitfs


class CheckoutError(Exception):
    """The minion reads this, so it names no URL. Salt has logged that."""


def _refs(gitdir):
    """The branches and tags that have been fetched."""
    refs = {
        os.path.relpath(os.path.join(folder, name), gitdir)
        for folder, _, names in os.walk(os.path.join(gitdir, "refs"))
        for name in names
    }
    with contextlib.suppress(FileNotFoundError), open(os.path.join(gitdir, "packed-refs"), errors="replace") as packed:
        refs.update(line.split()[-1] for line in packed if " refs/" in line)
    return refs


def _checkout(remotes, remote, **options):
    check_root, roots = remote.check_root, []

    def note_root():
        roots.append(check_root())
        return roots[-1]

    # Every provider ends a checkout that worked with this, which gives None for a branch without the `root` folder.
    remote.check_root = note_root
    try:
        folder = salt.utils.gitfs.GitBase.do_checkout(remotes, remote, **options)
    finally:
        del remote.check_root
    if folder is not None or roots:
        return folder

    refs, target = _refs(remote.gitdir), remote.get_checkout_target()
    if not refs:
        raise CheckoutError(f"the remote for {target} has not been fetched yet, or has no commit")
    for name in filter(None, (target, getattr(remote, "fallback", None))):
        if refs & {f"refs/remotes/origin/{name}", f"refs/tags/{name}"}:
            raise CheckoutError(f"{name} cannot be checked out; see the master's log")
    # A remote need not have a branch for every environment.
    return None


def install():
    salt.utils.gitfs.GitPillar.do_checkout = _checkout
