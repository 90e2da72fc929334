# The Amati relation of the vetted A118 bursts below z = 1.5, calibrated on Pantheon+.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.GRBAmati: {data: a118_vetted, z_split: 1.5, method: dagostini}

params:
  # Only the intercept amati_a_iso depends on the anchor.
  # Riess et al. 2022, arXiv:2112.04510, on the zero point of Pantheon+.
  Mb:
    prior: {dist: norm, loc: -19.253, scale: 0.027}
    ref: {dist: norm, loc: -19.253, scale: 0.01}
    proposal: 0.02
    latex: M_B

sampler:
  ladder_likelihoods.Adaptive:

output: chains/grb_calibration/grb_calibration
