# The sound horizon r_d from Pantheon+, DESI DR2 and the Cepheid M_B, with no cosmological model.
theory:
  # With these data, 8 modes give the error of r_d to 0.1% and every other to 1%. For other data, remove `modes`.
  ladder_likelihoods.LadderDistances: {model: pantheonplus, modes: 8}

likelihood:
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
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
    proposal_scale: 2.4

output: chains/bao_calibration/bao_calibration
