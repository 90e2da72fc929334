# Pantheon+ and DESI DR2 in flat LCDM, with Planck's sound horizon.
theory:
  ladder_likelihoods.Background:

likelihood:
  ladder_likelihoods.Supernovae: {model: pantheonplus}
  ladder_likelihoods.BAO: {data: desi_dr2}

params:
  H0:
    prior: {min: 40, max: 100}
    ref: {dist: norm, loc: 68.7, scale: 0.3}
    proposal: 0.3
    latex: H_0
  omegam:
    prior: {min: 0.01, max: 0.99}
    ref: {dist: norm, loc: 0.304, scale: 0.005}
    proposal: 0.005
    latex: \Omega_\mathrm{m}
  # Planck 2018 VI, arXiv:1807.06209.
  rdrag:
    prior: {dist: norm, loc: 147.09, scale: 0.26}
    ref: {dist: norm, loc: 147.09, scale: 0.1}
    proposal: 0.2
    latex: r_\mathrm{d}
  hrd:
    derived: 'lambda H0, rdrag: H0 / 100 * rdrag'
    latex: h r_\mathrm{d}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/sn_bao_lcdm/sn_bao_lcdm
