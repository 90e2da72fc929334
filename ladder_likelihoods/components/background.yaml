# Background has no options. It reads these from `params`, under CAMB's names:
#   H0; omegam, or ombh2 and omch2; and optionally w (-1), wa (0), omk (0), mnu (0.06) and nnu (3.044).
# With ombh2 it can derive rdrag, zdrag, rstar, zstar, thetastar (100 theta*) and DAstar (Gpc).
# It can always derive omegam, omega_de and omnuh2.
speed: 30000
