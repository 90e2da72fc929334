# w(z) as a Gaussian process, from Pantheon+, DESI DR2 and Planck's early-universe prior.
theory:
  ladder_likelihoods.Background: {dark_energy: gp}

likelihood:
  ladder_likelihoods.Supernovae: {model: pantheonplus}
  ladder_likelihoods.BAO: {data: desi_dr2}
  ladder_likelihoods.CompressedCMB: {data: planck2018_early}

params:
  H0:
    prior: {min: 20, max: 100}
    ref: {dist: norm, loc: 67.8, scale: 0.1}
    proposal: 0.1
    latex: H_0
  ombh2:
    prior: {min: 0.005, max: 0.1}
    ref: {dist: norm, loc: 0.0223, scale: 5e-05}
    proposal: 0.0001
    latex: \Omega_\mathrm{b} h^2
  omch2:
    prior: {min: 0.001, max: 0.99}
    ref: {dist: norm, loc: 0.118, scale: 0.0002}
    proposal: 0.0003
    latex: \Omega_\mathrm{c} h^2
  omegam: {latex: '\Omega_\mathrm{m}'}

sampler:
  mcmc:
    Rminus1_stop: 0.02
    # Every component is fast, so one block mixes best, and rare convergence checks save time.
    oversample_power: 0
    measure_speeds: false
    learn_every: 100d
    proposal_scale: 1.9

output: chains/gp_dark_energy/gp_dark_energy
