# Pantheon+, DESI DR2 and chronometers in flat LCDM: H0 and r_d without Cepheids or the CMB.
theory:
  ladder_likelihoods.Background:

likelihood:
  ladder_likelihoods.Supernovae: {model: pantheonplus}
  ladder_likelihoods.BAO: {data: desi_dr2}
  ladder_likelihoods.Chronometers: {data: cc32}

params:
  H0:
    prior: {min: 40, max: 100}
    ref: {dist: norm, loc: 69, scale: 1}
    proposal: 1
    latex: H_0
  omegam:
    prior: {min: 0.01, max: 0.99}
    ref: {dist: norm, loc: 0.304, scale: 0.005}
    proposal: 0.005
    latex: \Omega_\mathrm{m}
  # BAO measure this product, so it mixes better than r_d.
  hrd:
    prior: {min: 50, max: 150}
    ref: {dist: norm, loc: 101, scale: 0.5}
    proposal: 0.5
    latex: h r_\mathrm{d}
    drop: true
  rdrag:
    value: 'lambda H0, hrd: 100 * hrd / H0'
    latex: r_\mathrm{d}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/sn_bao_cc/sn_bao_cc
