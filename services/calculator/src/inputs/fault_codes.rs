//! Recognises the numbers that instruments send in place of a value.

/// The largest numbers of 16, 24 and 32-bit registers, and their neighbours.
const REGISTER_ENDS: [f64; 9] = [
    32_766.0,
    32_767.0,
    32_768.0,
    65_534.0,
    65_535.0,
    16_777_215.0,
    2_147_483_647.0,
    2_147_483_648.0,
    4_294_967_295.0,
];
const NINES: [f64; 6] = [999.0, 9999.0, 99_999.0, 999_999.0, 9_999_999.0, 99_999_999.0];

/// Whether the number has these digits, with up to two of them after the point.
fn has_digits(number: f64, codes: &[f64]) -> bool {
    number.abs() > 300.0
        && [1.0, 10.0, 100.0].iter().any(|shift| {
            let digits = number.abs() * shift;
            codes.iter().any(|code| (digits - code).abs() < 0.005)
        })
}

/// Whether it is a number that instruments and gateways send in place of a value.
pub fn is_fault_code(number: f64) -> bool {
    is_register_end(number) || has_digits(number, &NINES)
}

/// Whether the number is the largest that a register holds.
pub fn is_register_end(number: f64) -> bool {
    has_digits(number, &REGISTER_ENDS)
}
