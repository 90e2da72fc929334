# H0 and r_d from Pantheon+, six time-delay lenses and DESI DR2. The lenses are taken to have no internal mass sheet.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.TimeDelayLenses: {data: h0licow}
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
  Mb:
    prior: {min: -20, max: -18.5}
    ref: {dist: norm, loc: -19.24, scale: 0.01}
    proposal: 0.02
    latex: M_B
  rdrag:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 135, scale: 1}
    proposal: 1
    latex: r_\mathrm{d}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/lens_ladder/lens_ladder
