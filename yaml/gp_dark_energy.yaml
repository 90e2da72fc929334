# w(z) as a Gaussian process, from Pantheon+ and DESI DR2.
theory:
  ladder_likelihoods.Background: {dark_energy: gp}

likelihood:
  ladder_likelihoods.Supernovae: {model: pantheonplus}
  ladder_likelihoods.BAO: {data: desi_dr2}

params:
  # The mean of the process.
  w:
    prior: {dist: norm, loc: -1, scale: 0.3}
    ref: {dist: norm, loc: -0.95, scale: 0.02}
    proposal: 0.05
    latex: \bar{w}
  omegam:
    prior: {min: 0.01, max: 0.99}
    ref: {dist: norm, loc: 0.3, scale: 0.005}
    proposal: 0.01
    latex: \Omega_\mathrm{m}
  # Only the product of r_d and H0 is measured.
  rdrag:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 147, scale: 0.5}
    proposal: 0.5
    latex: r_\mathrm{d} \, H_0 / 68
  H0: 68

sampler:
  mcmc:
    Rminus1_stop: 0.03
    # Every component is fast, so one block mixes best, and rare convergence checks save time.
    oversample_power: 0
    measure_speeds: false
    learn_every: 200d
    proposal_scale: 1.9

output: chains/gp_dark_energy/gp_dark_energy
