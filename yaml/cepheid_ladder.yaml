# H0 and r_d from Pantheon+, its own Cepheid hosts and DESI DR2, with no cosmological model.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.Calibrators: {data: sh0es}
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
  Mb:
    prior: {min: -20, max: -18.5}
    ref: {dist: norm, loc: -19.24, scale: 0.01}
    proposal: 0.02
    latex: M_B
  rdrag:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 136, scale: 1}
    proposal: 1
    latex: r_\mathrm{d}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/cepheid_ladder/cepheid_ladder
