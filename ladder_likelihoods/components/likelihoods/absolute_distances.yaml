# masers; or a table with z or cz, and with D_L or D_A in Mpc or the modulus mu, and its error.
# `ladder mock sirens` writes such a table.
data: masers
# A file with the table's total covariance, in Mpc^2 or mag^2, in place of its errors.
covariance:
# In km/s. It adds D v / cz to the error of each distance D. Set 0 if your errors already hold it.
peculiar_velocity: 250
# Compare with the distances of the curve, or with those of the cosmology: cosmology.
source: ladder
# The headings of your table, where they are not the usual ones, such as {D_L: distance}.
# Positions from 1 serve as well.
columns:
# Keep z_min <= z <= z_max, less the rows named in `exclude`, such as [NGC_6323].
z_min:
z_max:
exclude: []
# Components or data sets that this one seems to overlap, but that you know to be independent of it.
independent_of: []
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: H0
speed: 100000
