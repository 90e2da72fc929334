# M_B and H0 from Pantheon+, DESI DR2 and Planck's sound horizon.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
  Mb:
    prior: {min: -20, max: -18.5}
    ref: {dist: norm, loc: -19.41, scale: 0.01}
    proposal: 0.01
    latex: M_B
  # Planck 2018 VI, arXiv:1807.06209.
  rdrag:
    prior: {dist: norm, loc: 147.09, scale: 0.26}
    ref: {dist: norm, loc: 147.09, scale: 0.1}
    proposal: 0.2
    latex: r_\mathrm{d}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/inverse_ladder/inverse_ladder
