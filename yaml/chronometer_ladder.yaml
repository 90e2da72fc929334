# H0, r_d and curvature from Pantheon+, chronometers and DESI DR2, with no cosmological model.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.Chronometers: {data: cc32, source: ladder}
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
  Mb:
    prior: {min: -20, max: -18.5}
    ref: {dist: norm, loc: -19.37, scale: 0.01}
    proposal: 0.02
    latex: M_B
  rdrag:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 144, scale: 1}
    proposal: 1
    latex: r_\mathrm{d}
  omk:
    prior: {min: -1, max: 1}
    ref: {dist: norm, loc: 0, scale: 0.02}
    proposal: 0.1
    latex: \Omega_k

sampler:
  ladder_likelihoods.Adaptive:

output: chains/chronometer_ladder/chronometer_ladder
