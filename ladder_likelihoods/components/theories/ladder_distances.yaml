# A shipped reconstruction (pantheonplus, pantheon, union3, union31, des_dovekie), or the path of one from
# `ladder train`.
model: pantheonplus
# The parameter that sets the scale, Mb or H0. Give it a prior or a value in `params`. The Cepheids'
# Mb = -19.253 +/- 0.027 is on the zero point of Pantheon+, and of no other catalogue.
anchor: Mb
# How many modes of the curve to sample, as ladder_0, ladder_1, ...: auto (enough for errors that are right
# to 0.25%), all, or a number. 0 keeps the mean curve alone, and its errors are then too small.
modes: auto
# Also answer angular_diameter_distance, angular_diameter_distance_2, comoving_radial_distance and Hubble, in place
# of CAMB or CLASS.
standard_products: false
# Keep the supernovae with z_min <= z <= z_max.
z_min:
z_max:
# Offsets of magnitude for a range of redshift or a survey, such as {low_z: {z_max: 0.1}, sdss: {survey: SDSS}}.
# Each is fitted with the curve, under a flat prior, and is derived as offset_NAME.
offsets:
# Cuts and offsets read the model's catalogue: a public one from Cobaya's packages folder, and yours from this
# path, or from a block such as {source: mine.csv, covariance: mine.cov}.
catalogue:
# Filled in from the model, so that a run does not resume with another one.
checksum:
speed: 30000
