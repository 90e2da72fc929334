# H0 and r_d from every anchor, on every supernova curve, with DESI or SDSS. Tension is against Planck.
base:
  theory:
    ladder_likelihoods.LadderDistances: {anchor: H0}
  likelihood:
    ladder_likelihoods.BAOCalibration:
  params:
    # Flat in ln H0, as a flat prior on M_B is.
    H0: {prior: {dist: loguniform, a: 40, b: 100}, ref: 70}
    rdrag: {prior: {dist: loguniform, a: 100, b: 200}, ref: 142}
  sampler:
    # These fix a mean to 0.03 sigma and an error to 3%.
    ladder_likelihoods.Adaptive: {effective_samples: 1000}
params: [H0, rdrag]
axes:
  anchor:
    # The sound horizon of Planck 2018 VI, arXiv:1807.06209.
    Planck: {params.rdrag: {prior: {dist: norm, loc: 147.09, scale: 0.26}}}
    Cepheids: {likelihood.Calibrators: {data: sh0es}}
    TRGB: {likelihood.Calibrators: {data: trgb}}
    TRGB of CCHP: {likelihood.Calibrators: {data: cchp_trgb}}
    JAGB: {likelihood.Calibrators: {data: jagb}}
    Lenses: {likelihood.TimeDelayLenses: {data: h0licow}}
    Masers: {likelihood.AbsoluteDistances: {data: masers}}
    Chronometers: {likelihood.Chronometers: {data: cc32, source: ladder}}
  curve:
    Pantheon+: {theory.LadderDistances.model: pantheonplus}
    Pantheon: {theory.LadderDistances.model: pantheon}
    Union3: {theory.LadderDistances.model: union3}
    Union3.1: {theory.LadderDistances.model: union31}
    DES-Dovekie: {theory.LadderDistances.model: des_dovekie, likelihood.BAOCalibration.z_max: 1.27}
  BAO:
    DESI DR2: {likelihood.BAOCalibration.data: desi_dr2}
    SDSS DR16: {likelihood.BAOCalibration.data: sdss_dr16}
also:
  BBN in ΛCDM: bbn_ladder
