# planck2018_early: theta*, omega_b and omega_bc, free of late-time physics, as DESI DR2 uses them. Despite
# the name, they are from Planck's PR4 maps, and not from the 2018 release.
# planck2018_shift: the shift parameters R, l_A and omega_b, which were derived from Planck 2018 in LCDM.
data: planck2018_early
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: CMB
speed: 20000
