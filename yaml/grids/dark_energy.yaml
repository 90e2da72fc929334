# LCDM against w0waCDM for every supernova catalogue, with DESI DR2 and Planck's early-universe prior.
base: sn_bao_cmb_w0wa
params: [w, wa, omegam, H0]
axes:
  model:
    ΛCDM: {params.w: null, params.wa: null, prior.matter_dominated_past: null}
    w0waCDM: {}
  supernovae:
    none: {likelihood.Supernovae: null}
    Pantheon: {likelihood.Supernovae.model: pantheon}
    Pantheon+: {likelihood.Supernovae.model: pantheonplus}
    Union3: {likelihood.Supernovae.model: union3}
    Union3.1: {likelihood.Supernovae.model: union31}
    DES-Dovekie: {likelihood.Supernovae.model: des_dovekie}
