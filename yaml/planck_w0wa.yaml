# Planck, DESI DR2 and Pantheon+ in flat w0waCDM, with DESI's priors. Needs CAMB.
theory:
  camb:
    path: global
    extra_args: {lens_potential_accuracy: 1, num_massive_neutrinos: 1, dark_energy_model: ppf}

likelihood:
  planck_2018_highl_plik.TTTEEE_lite_native:
  planck_2018_lowl.EE:
  ladder_likelihoods.BAO: {data: desi_dr2}
  ladder_likelihoods.Supernovae: {model: pantheonplus}

params:
  theta_MC_100:
    prior: {min: 0.5, max: 10}
    ref: {dist: norm, loc: 1.0411, scale: 0.0001}
    proposal: 0.0002
    latex: 100\theta_\mathrm{MC}
    drop: true
  cosmomc_theta: {value: 'lambda theta_MC_100: 0.01 * theta_MC_100', derived: false}
  ombh2:
    prior: {min: 0.005, max: 0.1}
    ref: {dist: norm, loc: 0.0225, scale: 5.0e-05}
    proposal: 0.0001
    latex: \Omega_\mathrm{b} h^2
  omch2:
    prior: {min: 0.001, max: 0.99}
    ref: {dist: norm, loc: 0.1182, scale: 0.0003}
    proposal: 0.0005
    latex: \Omega_\mathrm{c} h^2
  logA:
    prior: {min: 1.61, max: 3.91}
    ref: {dist: norm, loc: 3.045, scale: 0.002}
    proposal: 0.005
    latex: \ln(10^{10} A_\mathrm{s})
    drop: true
  As: {value: 'lambda logA: 1e-10 * np.exp(logA)', derived: false}
  ns:
    prior: {min: 0.8, max: 1.2}
    ref: {dist: norm, loc: 0.969, scale: 0.002}
    proposal: 0.002
    latex: n_\mathrm{s}
  tau:
    prior: {min: 0.01, max: 0.8}
    ref: {dist: norm, loc: 0.056, scale: 0.002}
    proposal: 0.003
    latex: \tau
  w:
    prior: {min: -3, max: 1}
    ref: {dist: norm, loc: -0.9, scale: 0.02}
    proposal: 0.02
    latex: w_0
  wa:
    prior: {min: -3, max: 2}
    ref: {dist: norm, loc: -0.3, scale: 0.05}
    proposal: 0.05
    latex: w_a
  H0: {latex: H_0}
  omegam: {latex: '\Omega_\mathrm{m}'}
  rdrag: {latex: 'r_\mathrm{d}'}

prior:
  matter_dominated_past: 'lambda w, wa: 0 if w + wa < 0 else -np.inf'

sampler:
  ladder_likelihoods.Adaptive:

output: chains/planck_w0wa/planck_w0wa
