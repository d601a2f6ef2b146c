"""Salt's modules of `external_auth`. Brine keeps the tokens, matches the config's rules and delays wrong guesses."""

import logging

import salt.loader
import salt.utils.args

log = logging.getLogger("brine.auth")

_modules = None


def _find(opts, module, function):
    global _modules
    if _modules is None:
        _modules = salt.loader.auth(opts)
    return _modules.get(f"{module}.{function}")


def _need(opts, module, function):
    found = _find(opts, module, function)
    if found is None:
        raise LookupError(f"Salt's auth modules: {_modules.missing_fun_string(f'{module}.{function}')}")
    return found


def _call(function, user):
    """Gives the function those of the user's fields that it takes. What it raises is logged, so it loses the password."""
    takes_any = salt.utils.args.get_function_argspec(function).keywords
    call = salt.utils.args.format_call(function, user, expected_extra_kws=["eauth"] if takes_any else list(user))
    try:
        return function(*call["args"], **call.get("kwargs", {}))
    except Exception as error:
        text = f"{type(error).__name__}: {error}"
    raise RuntimeError(text.replace(user["password"], "<password>") if "password" in user else text)


def sign_in(opts, **user):
    """The user's groups, or None."""
    if not _call(_need(opts, user["eauth"], "auth"), user):
        return None
    groups = _find(opts, user["eauth"], "groups")
    try:
        return [str(group) for group in (groups and _call(groups, user)) or []]
    except RuntimeError as error:
        # Groups only ever add rules, and PAM can let in a user of whom the system has no record.
        log.warning("could not get the groups of %r, who is taken to have none: %s", user["username"], error)
        return []


def acl(opts, **user):
    named = opts["eauth_acl_module"]
    function = _need(opts, named, "acl") if named else _find(opts, user["eauth"], "acl")
    return function and _call(function, user)


def process_acl(opts, eauth, rules):
    function = _find(opts, eauth, "process_acl")
    return function(rules, opts) if function else rules
