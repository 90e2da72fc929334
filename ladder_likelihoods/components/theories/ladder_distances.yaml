# A shipped reconstruction (pantheonplus, pantheon, union3, des_dovekie), or the path of one from `ladder train`.
model: pantheonplus
# The parameter that sets the scale, Mb or H0. Give it a prior or a value in `params`. The Cepheids'
# Mb = -19.253 +/- 0.027 is on the zero point of Pantheon+, and of no other catalogue.
anchor: Mb
# How many modes of the curve to sample, as ladder_0, ladder_1, ...: auto (enough for errors that are right
# to 0.25%), all, or a number. 0 keeps the mean curve alone, and its errors are then too small.
modes: auto
# Also answer angular_diameter_distance, comoving_radial_distance and Hubble, in place of CAMB or CLASS.
standard_products: false
# Filled in from the model, so that a run does not resume with another one.
checksum:
speed: 30000
