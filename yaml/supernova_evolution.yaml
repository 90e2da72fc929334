# A drift of the supernovae's absolute magnitude with ln(1+z), from Pantheon+ and DESI DR2.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
  Mb_slope:
    prior: {min: -2, max: 2}
    ref: {dist: norm, loc: 0, scale: 0.02}
    proposal: 0.04
    latex: \mathrm{d}M_B/\mathrm{d}\ln(1+z)
  # Riess et al. 2022, arXiv:2112.04510.
  Mb:
    prior: {dist: norm, loc: -19.253, scale: 0.027}
    ref: {dist: norm, loc: -19.253, scale: 0.01}
    proposal: 0.02
    latex: M_B
  rdrag:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 137, scale: 1}
    proposal: 1
    latex: r_\mathrm{d}

sampler:
  mcmc:
    Rminus1_stop: 0.01
    # Every component is fast, so one block mixes best, and rare convergence checks save time.
    oversample_power: 0
    measure_speeds: false
    learn_every: 100d
    proposal_scale: 1.9

output: chains/supernova_evolution/supernova_evolution
