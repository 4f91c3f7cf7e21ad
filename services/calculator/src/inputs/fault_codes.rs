//! Recognises the numbers that instruments send in place of a value.

/// The largest numbers of 16, 24 and 32-bit registers, and their neighbours.
const REGISTER_ENDS: [u32; 9] =
    [32_766, 32_767, 32_768, 65_534, 65_535, (1 << 24) - 1, (1 << 31) - 1, 1 << 31, u32::MAX];
const NINES: [u32; 6] = [999, 9999, 99_999, 999_999, 9_999_999, 99_999_999];

/// Whether the number has these digits, with up to two of them after the point.
fn has_digits(number: f64, codes: &[u32]) -> bool {
    number.abs() > 300.0
        && [1.0, 10.0, 100.0].iter().any(|shift| {
            let digits = number.abs() * shift;
            codes.iter().any(|code| (digits - f64::from(*code)).abs() < 0.005)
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
