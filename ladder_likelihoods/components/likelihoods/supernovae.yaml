# pantheonplus, pantheon, union3 or des_dovekie; or the path of a model from `ladder train`. Only the
# statistics of its catalogue are used, and not its curve.
model: pantheonplus
# Take the absolute magnitude from the parameter Mb. Otherwise it is marginalised.
use_abs_mag: false
# Components or data sets that this one seems to overlap, but that you know to be independent of it.
independent_of: []
# Filled in from the model, so that a run does not resume with another one.
checksum:
type: SN
speed: 100000
