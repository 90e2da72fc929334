# H0 and r_d from Pantheon+, red giants in its hosts and DESI DR2. `data: cchp_trgb` keeps those of the CCHP alone.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.Calibrators: {data: trgb}
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
  Mb:
    prior: {min: -20, max: -18.5}
    ref: {dist: norm, loc: -19.29, scale: 0.01}
    proposal: 0.02
    latex: M_B
  rdrag:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 139, scale: 1}
    proposal: 1
    latex: r_\mathrm{d}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/trgb_ladder/trgb_ladder
