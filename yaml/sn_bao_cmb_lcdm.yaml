# Pantheon+, DESI DR2 and Planck's early-universe prior in flat LCDM.
theory:
  ladder_likelihoods.Background:

likelihood:
  ladder_likelihoods.Supernovae: {model: pantheonplus}
  ladder_likelihoods.BAO: {data: desi_dr2}
  ladder_likelihoods.CompressedCMB: {data: planck2018_early}

params:
  H0:
    prior: {min: 20, max: 100}
    ref: {dist: norm, loc: 68.2, scale: 0.1}
    proposal: 0.1
    latex: H_0
  ombh2:
    prior: {min: 0.005, max: 0.1}
    ref: {dist: norm, loc: 0.0223, scale: 5.0e-05}
    proposal: 0.0001
    latex: \Omega_\mathrm{b} h^2
  omch2:
    prior: {min: 0.001, max: 0.99}
    ref: {dist: norm, loc: 0.1175, scale: 0.0002}
    proposal: 0.0003
    latex: \Omega_\mathrm{c} h^2
  omegam: {latex: '\Omega_\mathrm{m}'}
  rdrag: {latex: 'r_\mathrm{d}'}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/sn_bao_cmb_lcdm/sn_bao_cmb_lcdm
