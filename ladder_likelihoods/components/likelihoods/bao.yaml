# desi_dr2, desi_dr1, sdss_dr12, sdss_dr16, des_y6 or theta_bao; a file in Cobaya's BAO format;
# {measurements_file: ..., cov_file: ..., rs_fid: ...}; or a list of independent sets.
data: desi_dr2
# all, or some of DM, DH, DV, theta and f_sigma8.
observables: all
# The headings of your table, where they are not the usual ones, such as {z: zeff}.
# Positions from 1 serve as well.
columns:
# Keep z_min <= z <= z_max, less the rows named in `exclude`, such as [LRG2].
z_min:
z_max:
exclude: []
# The name of the parameter that holds r_d in Mpc. Sample it, or let a theory compute it.
sound_horizon: rdrag
# Give each redshift bin its own r_d, and test whether they agree. rdrag is then their weighted mean.
per_bin: false
# Components or data sets that this one seems to overlap, but that you know to be independent of it.
independent_of: []
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: BAO
speed: 30000
