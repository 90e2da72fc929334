# planck2018_early: theta*, omega_b and omega_bc, free of late-time physics, as DESI DR2 uses them.
# planck2018_shift: the shift parameters R, l_A and omega_b, which were derived in LCDM.
data: planck2018_early
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: CMB
speed: 20000
