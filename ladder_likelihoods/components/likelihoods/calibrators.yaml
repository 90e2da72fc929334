# sh0es (the Cepheid hosts of Pantheon+), cchp_trgb, trgb or jagb; a table with the columns host, mu and mu_err;
# or a list of tables to fit together. Give Mb a flat prior, since these hosts are what measures it.
data: sh0es
# Hosts to leave out, such as [N4038, M101].
exclude: []
# A table of the hosts' supernovae, with the columns host, m and m_err, on the zero point of your catalogue. The
# default is the columns m and m_err of `data`, or else the shipped magnitudes, which are on that of Pantheon+.
supernovae:
# The error in mag that all the distances of a table share. This one is of the maser distance of NGC 4258.
anchor_error: 0.032
# The headings of your table, where they are not the usual ones, such as {mu: mu_trgb}.
# Positions from 1 serve as well.
columns:
# Components or data sets that this one seems to overlap, but that you know to be independent of it.
independent_of: []
# Filled in from the data, so that a run does not resume with other data.
checksum:
type: Mb
speed: 50000
