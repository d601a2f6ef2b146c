"""An auth module, whose users are in the JSON file that the option `^file` names."""

import json


def _user(name):
    with open(__opts__["external_auth"]["staff"]["^file"]) as file:
        return json.load(file).get(name, {})


def auth(username, password):
    user = _user(username)
    if user.get("broken"):
        raise ConnectionError(f"the directory choked on {password}")
    # Like LDAP, it takes an empty password for an anonymous bind.
    return password in (user.get("password"), "") and not user.get("locked")


def groups(username, **kwargs):
    return _user(username).get("groups", [])


def acl(username):
    rules = _user(username).get("acl")
    if rules == "broken":
        raise ConnectionError("the directory is away")
    return rules


def process_acl(auth_list, opts=None):
    return [{"web1": rule["webservers"]} if "webservers" in rule else rule for rule in auth_list]
