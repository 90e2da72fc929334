# lcdm, or the path of a file from `ladder emulate`. Its parameters go in `params`, with priors inside its ranges.
model: lcdm
# How many modes of the emulator's own error to sample, as emulator_0, emulator_1, ...: auto (those above 0.3 sigma
# of an experiment limited by cosmic variance), all, or a number.
error_modes: auto
# Filled in from the emulator, so that a run does not resume with another one.
checksum:
speed: 3000
