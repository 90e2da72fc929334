# planck2018_early: theta*, omega_b and omega_bc, free of late-time physics, as DESI DR2 uses them. Despite
# the name, they are from Planck's PR4 maps, and not from the 2018 release.
# planck2018_shift: the shift parameters R, l_A and omega_b, which were derived from Planck 2018 in LCDM.
# theta_star: theta* alone, with the error that DESI gives it.
# Or the path of your own table, with the columns name, value and error.
data: planck2018_early
# The covariance matrix of your table, in the order of its rows.
covariance:
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: CMB
speed: 20000
