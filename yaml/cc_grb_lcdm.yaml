# Chronometers and high-redshift GRBs in flat LCDM, with the bursts calibrated on Pantheon+.
theory:
  ladder_likelihoods.Background:
  # The curve takes its scale from H0, so the bursts measure only the shape of the distances.
  ladder_likelihoods.LadderDistances: {model: pantheonplus, anchor: H0}

likelihood:
  ladder_likelihoods.Chronometers: {data: cc32}
  ladder_likelihoods.GRBAmati: {data: a118_vetted, high_z: true}

params:
  H0:
    prior: {min: 40, max: 100}
    ref: {dist: norm, loc: 68, scale: 1}
    proposal: 3
    latex: H_0
  omegam:
    prior: {min: 0.01, max: 0.99}
    ref: {dist: norm, loc: 0.32, scale: 0.02}
    proposal: 0.05
    latex: \Omega_\mathrm{m}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/cc_grb_lcdm/cc_grb_lcdm
