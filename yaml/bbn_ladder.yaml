# H0 and r_d from DESI DR2 and nucleosynthesis, in flat LCDM.
theory:
  ladder_likelihoods.Background:

likelihood:
  ladder_likelihoods.BAO: {data: desi_dr2}

params:
  H0:
    prior: {min: 40, max: 100}
    ref: {dist: norm, loc: 68.5, scale: 0.2}
    proposal: 0.3
    latex: H_0
  omegam:
    prior: {min: 0.1, max: 0.9}
    ref: {dist: norm, loc: 0.298, scale: 0.003}
    proposal: 0.005
    latex: \Omega_\mathrm{m}
  # Schoeneberg 2024, arXiv:2401.15054.
  ombh2:
    prior: {dist: norm, loc: 0.02218, scale: 0.00055}
    ref: {dist: norm, loc: 0.02218, scale: 0.0002}
    proposal: 0.0003
    latex: \Omega_\mathrm{b} h^2
  rdrag: {latex: 'r_\mathrm{d}'}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/bbn_ladder/bbn_ladder
