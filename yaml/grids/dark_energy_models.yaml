# Every named model of dark energy against LCDM, with DESI DR2, Planck's early-universe prior and three catalogues.
# Each model has its own default priors. w0 and wa have DESI's ranges, with no cut on their sum.
base: sn_bao_cmb_lcdm
params: [w, wa, omegam, H0]
axes:
  model:
    ΛCDM: {}
    wCDM: {params.w: {prior: [-3, 1], ref: -1, latex: w_0}}
    w0wa:
      params.w: {prior: [-3, 1], ref: -0.9, latex: w_0}
      params.wa: {prior: [-3, 2], ref: -0.3}
    ba: {theory.Background.dark_energy: ba}
    jbp: {theory.Background.dark_energy: jbp}
    exp: {theory.Background.dark_energy: exp}
    log: {theory.Background.dark_energy: log}
    thawing: {theory.Background.dark_energy: thawing}
    mirage: {theory.Background.dark_energy: mirage}
    pede: {theory.Background.dark_energy: pede}
    gede: {theory.Background.dark_energy: gede}
    sign_switch: {theory.Background.dark_energy: sign_switch}
    interacting: {theory.Background.dark_energy: interacting}
    w_bins: {theory.Background.dark_energy: w_bins}
    density_bins: {theory.Background.dark_energy: density_bins}
  supernovae:
    Pantheon+: {likelihood.Supernovae.model: pantheonplus}
    Union3: {likelihood.Supernovae.model: union3}
    DES-Dovekie: {likelihood.Supernovae.model: des_dovekie}
