# w(z) as a Gaussian process, from Pantheon+, DESI DR2 and Planck's early-universe densities.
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
  H0:
    prior: {min: 40, max: 100}
    ref: {dist: norm, loc: 68, scale: 0.3}
    proposal: 0.3
    latex: H_0
  # Distances alone cannot tell matter from a dark energy that imitates it. This is omega_bc - omega_b of DESI DR2's
  # early-universe prior from Planck PR4, arXiv:2503.14738, appendix A.
  omch2:
    prior: {dist: norm, loc: 0.11985, scale: 0.0013}
    ref: {dist: norm, loc: 0.1198, scale: 0.0003}
    proposal: 0.001
    latex: \Omega_\mathrm{c} h^2
  ombh2:
    prior: {dist: norm, loc: 0.02223, scale: 0.00015}
    ref: {dist: norm, loc: 0.02223, scale: 5.0e-05}
    proposal: 0.0001
    latex: \Omega_\mathrm{b} h^2
  omegam: {latex: '\Omega_\mathrm{m}'}
  rdrag: {latex: 'r_\mathrm{d}'}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/gp_dark_energy/gp_dark_energy
