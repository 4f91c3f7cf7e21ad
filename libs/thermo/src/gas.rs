//! Ideal gases: enthalpies from the NASA polynomials, and dry air.

use crate::nasa7::{AR, CO2, H2O, N2, O2, SO2};

pub const ZERO_CELSIUS: f64 = 273.15;
/// kJ/(kmol K)
pub const GAS_CONSTANT: f64 = 8.314_462_618;
/// Where every species changes from its low range to its high one, K.
const RANGE_BREAK: f64 = 1000.0;

#[derive(Clone, Copy, Debug)]
pub struct Atoms {
    pub c: f64,
    pub h: f64,
    pub o: f64,
    pub n: f64,
    pub s: f64,
    pub ar: f64,
}

impl Atoms {
    pub const NONE: Self = Self { c: 0.0, h: 0.0, o: 0.0, n: 0.0, s: 0.0, ar: 0.0 };

    pub fn plus(self, other: Self, times: f64) -> Self {
        Self {
            c: self.c + other.c * times,
            h: self.h + other.h * times,
            o: self.o + other.o * times,
            n: self.n + other.n * times,
            s: self.s + other.s * times,
            ar: self.ar + other.ar * times,
        }
    }

    /// The O2 that burns these atoms completely.
    pub fn oxygen_demand(self) -> f64 {
        self.c + self.h / 4.0 + self.s - self.o / 2.0
    }

    /// What complete combustion leaves of them, water aside.
    pub fn dry_products(self) -> DryGas {
        DryGas { o2: 0.0, n2: self.n / 2.0, ar: self.ar, co2: self.c, so2: self.s }
    }
}

pub struct Species {
    pub formula: &'static str,
    pub molar_mass: f64,
    pub atoms: Atoms,
    pub low: [f64; 6],
    pub high: [f64; 6],
}

impl Species {
    /// kJ/kmol at `celsius`, formation included.
    #[inline]
    pub fn enthalpy(&self, celsius: f64) -> f64 {
        let t = celsius + ZERO_CELSIUS;
        // Written out for each range, so that the compiler divides the coefficients.
        let of = |a: &[f64; 6]| {
            let series =
                a[0] + t * (a[1] / 2.0 + t * (a[2] / 3.0 + t * (a[3] / 4.0 + t * a[4] / 5.0)));
            GAS_CONSTANT * (t * series + a[5])
        };
        if t <= RANGE_BREAK { of(&self.low) } else { of(&self.high) }
    }
}

/// Amounts of the dry species of air and flue gas, in kmol or kmol/h.
#[derive(Clone, Copy, Debug)]
pub struct DryGas {
    pub o2: f64,
    pub n2: f64,
    pub ar: f64,
    pub co2: f64,
    pub so2: f64,
}

/// One kmol of dry air.
pub const AIR: DryGas = DryGas { o2: 0.2095, n2: 0.7808, ar: 0.0093, co2: 0.0004, so2: 0.0 };
pub const AIR_MOLAR_MASS: f64 = AIR.o2 * O2.molar_mass
    + AIR.n2 * N2.molar_mass
    + AIR.ar * AR.molar_mass
    + AIR.co2 * CO2.molar_mass;
pub const WATER_MOLAR_MASS: f64 = H2O.molar_mass;

impl DryGas {
    pub const NONE: Self = Self { o2: 0.0, n2: 0.0, ar: 0.0, co2: 0.0, so2: 0.0 };

    pub fn plus(self, other: Self, times: f64) -> Self {
        Self {
            o2: self.o2 + other.o2 * times,
            n2: self.n2 + other.n2 * times,
            ar: self.ar + other.ar * times,
            co2: self.co2 + other.co2 * times,
            so2: self.so2 + other.so2 * times,
        }
    }

    pub fn moles(self) -> f64 {
        self.o2 + self.n2 + self.ar + self.co2 + self.so2
    }

    #[inline(always)]
    pub fn enthalpy(self, celsius: f64) -> f64 {
        self.o2 * O2.enthalpy(celsius)
            + self.n2 * N2.enthalpy(celsius)
            + self.ar * AR.enthalpy(celsius)
            + self.co2 * CO2.enthalpy(celsius)
            + self.so2 * SO2.enthalpy(celsius)
    }

    pub fn heating(self, from: f64, to: f64) -> f64 {
        self.enthalpy(to) - self.enthalpy(from)
    }
}
