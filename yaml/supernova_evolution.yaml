# A drift of the supernovae's absolute magnitude with ln(1+z), from Pantheon+ and DESI DR2.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.BAOCalibration: {data: desi_dr2}

params:
  Mb_slope:
    prior: {min: -2, max: 2}
    ref: {dist: norm, loc: 0, scale: 0.02}
    proposal: 0.04
    latex: \mathrm{d}M_B/\mathrm{d}\ln(1+z)
  # Riess et al. 2022, arXiv:2112.04510, on the zero point of Pantheon+.
  Mb:
    prior: {dist: norm, loc: -19.253, scale: 0.027}
    ref: {dist: norm, loc: -19.253, scale: 0.01}
    proposal: 0.02
    latex: M_B
  rdrag:
    prior: {min: 100, max: 200}
    ref: {dist: norm, loc: 137, scale: 1}
    proposal: 1
    latex: r_\mathrm{d}

sampler:
  ladder_likelihoods.Adaptive:

output: chains/supernova_evolution/supernova_evolution
