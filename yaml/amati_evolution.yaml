# An Amati relation that evolves with ln(1+z), calibrated on Pantheon+ as far as the curve reaches.
theory:
  ladder_likelihoods.LadderDistances: {model: pantheonplus}

likelihood:
  ladder_likelihoods.GRBAmati: {data: a118_vetted, z_split: 2.45}

params:
  amati_a_z:
    prior: {min: -5, max: 5}
    ref: {dist: norm, loc: 0, scale: 0.05}
    proposal: 0.1
    latex: a^\prime_z
  amati_b_z:
    prior: {min: -8, max: 8}
    ref: {dist: norm, loc: 0, scale: 0.05}
    proposal: 0.1
    latex: b_z
  # These hold at z = 0, far from the bursts, so they need more room than by default.
  amati_b: {prior: {min: -5, max: 8}}
  Mb: -19.253

sampler:
  ladder_likelihoods.Adaptive:

output: chains/amati_evolution/amati_evolution
