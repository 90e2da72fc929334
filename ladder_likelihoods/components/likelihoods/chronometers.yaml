# cc32, or a table with the columns z, H and H_err, in km/s/Mpc. Rows with 1 in a column `correlated` share
# the systematics of Moresco et al. 2020.
data: cc32
# A file with the table's total covariance, in place of its errors.
covariance:
# Compare with H(z) of the cosmology, or with that of the curve: ladder.
source: cosmology
# The headings of your table, where they are not the usual ones, such as {H: Hz}.
# Positions from 1 serve as well.
columns:
# Keep z_min <= z <= z_max, less the rows named in `exclude`. Rows without names are z0.07, z0.09, ...
z_min:
z_max:
exclude: []
# Components or data sets that this one seems to overlap, but that you know to be independent of it.
independent_of: []
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: CC
speed: 100000
