# h0licow, or a table with the columns z_lens, z_source, D_dt and D_dt_err, in Mpc.
# The distances are taken as their lens models gave them, with no internal mass sheet. To allow for one, add the
# parameter lens_lambda to `params`: the true time-delay distances are the modelled ones over it.
data: h0licow
# Lenses to leave out, such as [DES0408].
exclude: []
# Compare with the distances of the curve, or with those of the cosmology: cosmology.
source: ladder
# The headings of your table, where they are not the usual ones, such as {D_dt: Ddt_median}.
# Positions from 1 serve as well.
columns:
# Components or data sets that this one seems to overlap, but that you know to be independent of it.
independent_of: []
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: H0
speed: 30000
