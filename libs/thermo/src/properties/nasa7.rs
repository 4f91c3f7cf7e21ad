//! Ideal-gas coefficients of McBride, Gordon and Reno (NASA TM-4513), as tabulated in Cantera.
//! The seventh coefficient serves entropy only and is left out.

use crate::properties::species::{Atoms, Species};

pub const N2: Species = Species {
    formula: "N2", molar_mass: 28.014, atoms: Atoms { n: 2.0, ..Atoms::NONE },
    low: [3.53100528, -0.000123660987, -5.02999437e-07, 2.43530612e-09, -1.40881235e-12, -1046.97628],
    high: [2.95257626, 0.00139690057, -4.92631691e-07, 7.86010367e-11, -4.60755321e-15, -923.948645],
};
pub const O2: Species = Species {
    formula: "O2", molar_mass: 31.998, atoms: Atoms { o: 2.0, ..Atoms::NONE },
    low: [3.78245636, -0.00299673415, 9.847302e-06, -9.68129508e-09, 3.24372836e-12, -1063.94356],
    high: [3.66096083, 0.000656365523, -1.41149485e-07, 2.05797658e-11, -1.29913248e-15, -1215.97725],
};
pub const AR: Species = Species {
    formula: "Ar", molar_mass: 39.95, atoms: Atoms { ar: 1.0, ..Atoms::NONE },
    low: [2.5, 0.0, 0.0, 0.0, 0.0, -745.375],
    high: [2.5, 0.0, 0.0, 0.0, 0.0, -745.375],
};
pub const CO2: Species = Species {
    formula: "CO2", molar_mass: 44.009, atoms: Atoms { c: 1.0, o: 2.0, ..Atoms::NONE },
    low: [2.35677352, 0.00898459677, -7.12356269e-06, 2.45919022e-09, -1.43699548e-13, -48371.9697],
    high: [4.63659493, 0.00274131991, -9.95828531e-07, 1.60373011e-10, -9.16103468e-15, -49024.9341],
};
pub const H2O: Species = Species {
    formula: "H2O", molar_mass: 18.015, atoms: Atoms { h: 2.0, o: 1.0, ..Atoms::NONE },
    low: [4.19864056, -0.0020364341, 6.52040211e-06, -5.48797062e-09, 1.77197817e-12, -30293.7267],
    high: [2.67703787, 0.00297318329, -7.7376969e-07, 9.44336689e-11, -4.26900959e-15, -29885.8938],
};
pub const SO2: Species = Species {
    formula: "SO2", molar_mass: 64.058, atoms: Atoms { s: 1.0, o: 2.0, ..Atoms::NONE },
    low: [3.2665338, 0.0053237902, 6.8437552e-07, -5.2810047e-09, 2.5590454e-12, -36908.148],
    high: [5.2451364, 0.0019704204, -8.0375769e-07, 1.5149969e-10, -1.0558004e-14, -37558.227],
};
pub const CO: Species = Species {
    formula: "CO", molar_mass: 28.01, atoms: Atoms { c: 1.0, o: 1.0, ..Atoms::NONE },
    low: [3.57953347, -0.00061035368, 1.01681433e-06, 9.07005884e-10, -9.04424499e-13, -14344.086],
    high: [3.04848583, 0.00135172818, -4.85794075e-07, 7.88536486e-11, -4.69807489e-15, -14266.1171],
};
pub const H2: Species = Species {
    formula: "H2", molar_mass: 2.016, atoms: Atoms { h: 2.0, ..Atoms::NONE },
    low: [2.34433112, 0.00798052075, -1.9478151e-05, 2.01572094e-08, -7.37611761e-12, -917.935173],
    high: [2.93286579, 0.000826607967, -1.46402335e-07, 1.54100359e-11, -6.88804432e-16, -813.065597],
};
pub const H2S: Species = Species {
    formula: "H2S", molar_mass: 34.076, atoms: Atoms { h: 2.0, s: 1.0, ..Atoms::NONE },
    low: [3.9323476, -0.00050260905, 4.5928473e-06, -3.1807214e-09, 6.6497561e-13, -3650.5359],
    high: [2.7452199, 0.0040434607, -1.538451e-06, 2.7520249e-10, -1.8592095e-14, -3419.9444],
};
pub const NH3: Species = Species {
    formula: "NH3", molar_mass: 17.031, atoms: Atoms { n: 1.0, h: 3.0, ..Atoms::NONE },
    low: [4.30177808, -0.0047712733, 2.19341619e-05, -2.29856489e-08, 8.28992268e-12, -6748.06394],
    high: [2.71709692, 0.00556856338, -1.76886396e-06, 2.6741726e-10, -1.52731419e-14, -6584.51989],
};
pub const CH4: Species = Species {
    formula: "CH4", molar_mass: 16.043, atoms: Atoms { c: 1.0, h: 4.0, ..Atoms::NONE },
    low: [5.14987613, -0.0136709788, 4.91800599e-05, -4.84743026e-08, 1.66693956e-11, -10246.6476],
    high: [1.63552643, 0.0100842795, -3.36916254e-06, 5.34958667e-10, -3.15518833e-14, -10005.6455],
};
pub const C2H4: Species = Species {
    formula: "C2H4", molar_mass: 28.054, atoms: Atoms { c: 2.0, h: 4.0, ..Atoms::NONE },
    low: [3.95920148, -0.00757052247, 5.70990292e-05, -6.91588753e-08, 2.69884373e-11, 5089.77593],
    high: [3.99182761, 0.010483391, -3.71721385e-06, 5.94628514e-10, -3.53630526e-14, 4268.65819],
};
pub const C2H6: Species = Species {
    formula: "C2H6", molar_mass: 30.07, atoms: Atoms { c: 2.0, h: 6.0, ..Atoms::NONE },
    low: [4.29142492, -0.0055015427, 5.99438288e-05, -7.08466285e-08, 2.68685771e-11, -11522.2055],
    high: [4.04666674, 0.0153538766, -5.47039321e-06, 8.77826228e-10, -5.23167305e-14, -12447.3512],
};
pub const C3H8: Species = Species {
    formula: "C3H8", molar_mass: 44.097, atoms: Atoms { c: 3.0, h: 8.0, ..Atoms::NONE },
    low: [4.2110262, 0.00171599803, 7.06183472e-05, -9.19594116e-08, 3.64421372e-11, -14381.2106],
    high: [6.66789363, 0.0206120214, -7.36553027e-06, 1.18440761e-09, -7.0695321e-14, -16274.8521],
};
pub const C4H10: Species = Species {
    formula: "C4H10", molar_mass: 58.124, atoms: Atoms { c: 4.0, h: 10.0, ..Atoms::NONE },
    low: [6.14746806, 0.000155947389, 9.67913517e-05, -1.2548391e-07, 4.97816555e-11, -17599.4402],
    high: [9.44535834, 0.0257858073, -9.23619122e-06, 1.48632755e-09, -8.87897158e-14, -20138.2165],
};
pub const C5H12: Species = Species {
    formula: "C5H12", molar_mass: 72.151, atoms: Atoms { c: 5.0, h: 12.0, ..Atoms::NONE },
    low: [1.8983679, 0.041203037, 1.2312175e-05, -3.6589501e-08, 1.5042509e-11, -20091.5],
    high: [13.546998, 0.028421786, -9.4174648e-06, 1.3893589e-09, -7.4212609e-14, -24577.68],
};

pub const ALL: [Species; 16] =
    [N2, O2, AR, CO2, H2O, SO2, CO, H2, H2S, NH3, CH4, C2H4, C2H6, C3H8, C4H10, C5H12];
