# Background reads these from `params`, under CAMB's names:
#   H0; omegam, or ombh2 and omch2; and optionally w (-1), wa (0), omk (0), mnu (0.06) and nnu (3.044).
# With ombh2 it can derive rdrag, zdrag, rstar, zstar, thetastar (100 theta*) and DAstar (Gpc).
# It can always derive omegam, omega_de, omnuh2 and age (Gyr).
# With a parameter sigma8 it gives fsigma8 and sigma8_z, and can derive S8.

# w0wa: w(a) = w + wa (1 - a). gp: w(z) is a Gaussian process about w, with the covariance
# w_kappa^2 w_rho^(|z - z'|^w_alpha). That adds the parameters w_kappa, w_rho and w_mode_0, w_mode_1, ...
# These add their own parameters too: ba, jbp, exp, log, thawing, mirage, pede, gede, sign_switch, interacting, w_bins
# and density_bins. Or give a formula of the array z and of any parameters, in one of these forms:
#   {w: F}, {density: F}, {density: F, cdm: G} or {friedmann: F}, with F such as 'lambda z, w0, w1: w0 + w1 * z'.
dark_energy: w0wa
# The nodes of the process, evenly spaced in ln(1+z) from 0 to w_z_max. Past that, w stays constant.
w_nodes: 10
w_z_max: 2.5
# Up to 2. Smaller values give a rougher w(z).
w_alpha: 1.5
speed: 30000
