"""Answers each line of [name, *args] with what stock Salt decides. Its argument is a master's config file."""
import json
import sys

import salt.acl
import salt.config
import salt.utils.minions

checker = salt.utils.minions.CkMinions(salt.config.master_config(sys.argv[1]))


def passed(rules, fun, arg, minions):
    return [id_ for id_ in minions if checker.auth_check(rules, fun, arg, id_, "glob", minions=[id_])]


def on_master(rules, form, fun):
    return checker.spec_check(rules, fun, {}, form) is True


def blacklisted(blacklist, user, fun):
    acl = salt.acl.PublisherACL(blacklist)
    return acl.user_is_blacklisted(user) or acl.cmd_is_blacklisted(fun)


for line in sys.stdin:
    name, *args = json.loads(line)
    print(json.dumps({"value": globals()[name](*args)}), flush=True)
