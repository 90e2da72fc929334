# A table with the columns z, logFUV, e_logFUV, logFX and e_logFX: log10 of rest-frame flux densities in
# erg/s/cm^2/Hz. None is shipped. Table 3 of Lusso et al. 2020 (VizieR J/A+A/642/A150) reads as it is.
data:
# If the table has their column Group, keep z > 0.7 and group 7, as Lusso et al. do.
authors_cut: true
# qso_beta is log10 L_X at this log10 L_UV. auto takes the sample's mean, which decorrelates it from qso_gamma.
pivot: auto
# dagostini (parameter qso_sigma) or reichart (qso_sigma_x and qso_sigma_y).
method: dagostini
# ladder: quasars below z_split take their distance from the curve. cosmology: all take it from the cosmology.
source: ladder
z_split: 1.5
# With source: ladder, also fit the quasars above z_split, at the cosmology's distances.
high_z: false
# The headings of your table, where they are not the usual ones, such as {logFX: logF2keV}.
# Positions from 1 serve as well.
columns:
# Keep z_min <= z <= z_max, less the quasars named in `exclude`.
z_min:
z_max:
exclude: []
# Components or data sets that this one seems to overlap, but that you know to be independent of it.
independent_of: []
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: QSO
speed: 15000
params:
  qso_gamma:
    prior: {min: -0.5, max: 2}
    ref: {dist: norm, loc: 0.6, scale: 0.01}
    proposal: 0.015
    latex: \gamma
  qso_beta_0: {derived: true, latex: '\beta_0'}
