//! Formats numbers and durations for alerts and pages.

/// Formats a number to five significant digits, or as a whole number if it has more.
pub fn figure(value: f64) -> String {
    let decimals = (4.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

pub fn duration(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "s"));
    format!("{:.0} {unit}", seconds / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_and_durations_are_short() {
        assert_eq!(
            [200.0, 200.04321, -0.0071234567, 1_234_567.8, 0.0].map(figure),
            ["200", "200.04", "-0.0071235", "1234568", "0"]
        );
        assert_eq!([90.0, 300.0, 7200.0, 3e5].map(duration), ["90 s", "5 min", "2 h", "3 days"]);
    }
}
