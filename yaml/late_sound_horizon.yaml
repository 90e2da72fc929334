# The r_d of supernovae, BAO and Cepheids, beside the one that CAMB gives for Planck. Needs CAMB.
theory:
  camb: {path: global}
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.BAOCalibration: {data: desi_dr2, sound_horizon: rdrag_late}
  ladder_likelihoods.CompressedCMB: {data: planck2018_early}

params:
  rdrag_late:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 137, scale: 1}
    proposal: 1
    latex: r_\mathrm{d}^\mathrm{late}
  # Riess et al. 2022, arXiv:2112.04510, on the zero point of Pantheon+.
  Mb:
    prior: {dist: norm, loc: -19.253, scale: 0.027}
    ref: {dist: norm, loc: -19.253, scale: 0.01}
    proposal: 0.02
    latex: M_B
  H0:
    prior: {min: 40, max: 100}
    ref: {dist: norm, loc: 67.4, scale: 0.05}
    proposal: 0.1
    latex: H_0
  ombh2:
    prior: {min: 0.005, max: 0.1}
    ref: {dist: norm, loc: 0.0222, scale: 5.0e-05}
    proposal: 0.0001
    latex: \Omega_\mathrm{b} h^2
  omch2:
    prior: {min: 0.001, max: 0.99}
    ref: {dist: norm, loc: 0.1198, scale: 0.0002}
    proposal: 0.0003
    latex: \Omega_\mathrm{c} h^2
  rdrag: {latex: 'r_\mathrm{d}^\mathrm{CAMB}'}
  rdrag_ratio:
    derived: 'lambda rdrag_late, rdrag: rdrag_late / rdrag'
    latex: r_\mathrm{d}^\mathrm{late} / r_\mathrm{d}^\mathrm{CAMB}

sampler:
  mcmc:
    Rminus1_stop: 0.02
    oversample_power: 0.4
    proposal_scale: 1.9

output: chains/late_sound_horizon/late_sound_horizon
