import salt.version


def version(opts):
    return salt.version.__version__
