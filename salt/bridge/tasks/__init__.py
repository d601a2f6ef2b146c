"""
The task `MODULE.FUNCTION` is a function of a module here. It is given Salt's loaded config, which the next task in this
process gets too, and then its keyword arguments. It returns anything that Salt can pack, or a `channel.Packed`.
"""
