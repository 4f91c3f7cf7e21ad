//! A balance as text that reads well in a terminal and is also Markdown.

use thermo::{Balance, Method, Side, Status};

pub fn render(title: &str, balance: &Balance) -> String {
    let status = match balance.status {
        Status::Ok => "ok",
        Status::Idle => "idle",
        Status::Incomplete => "incomplete",
        Status::Implausible => "implausible",
    };
    let method = match balance.method {
        Some(Method::Direct) => " Method: direct, from the bought heat and the load.",
        Some(Method::Losses) => " Method: losses, with the bought heat solved for.",
        Some(Method::Combustion) => " Method: combustion, from the fuel and the exhaust alone.",
        Some(Method::Batch) => " A moment inside a batch.",
        None => "",
    };
    let report = balance.report();
    let sections = [
        format!("Heat balance: {title}"),
        format!("Status: {status}.{method}"),
        table(["Item", "kW", "% of input"], items(balance), [false, true, true]),
        table(["Figure", "Value", "Unit"], figures(balance), [false, true, false]),
        list("Missing", &report.missing),
        list("Warnings", &report.warnings),
        list("Assumptions", &report.assumptions),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn items(balance: &Balance) -> Vec<[String; 3]> {
    let input = balance.items.total(Side::Input);
    // A laboratory kiln needs the decimals that a power boiler does not.
    let decimals = if input > 0.0 && input < 100.0 { 3 } else { 1 };
    let row = |label: String, kilowatts: f64| {
        let share =
            if input > 0.0 { format!("{:.1}", 100.0 * kilowatts / input) } else { String::new() };
        [label, format!("{kilowatts:.decimals$}"), share]
    };
    let mut rows = Vec::new();
    for (side, total) in
        [(Side::Input, "Heat in"), (Side::Useful, "Useful heat"), (Side::Loss, "Losses")]
    {
        if balance.items.on(side).next().is_some() {
            rows.push(row(total.to_owned(), balance.items.total(side)));
            rows.extend(
                balance
                    .items
                    .on(side)
                    .map(|(item, kilowatts)| row(format!("· {}", item.label()), kilowatts)),
            );
        }
    }
    rows.extend(balance.unaccounted().map(|kilowatts| row("Unaccounted".to_owned(), kilowatts)));
    rows
}

fn figures(balance: &Balance) -> Vec<[String; 3]> {
    let percent = |fraction: Option<f64>| fraction.map(|fraction| 100.0 * fraction);
    let figures = [
        ("Efficiency (HHV)", percent(balance.efficiency()), "% of bought heat"),
        ("Efficiency (LHV)", percent(balance.efficiency_lhv), "% of bought heat"),
        ("Combustion efficiency", percent(balance.combustion_efficiency), "% of the fuel"),
        ("Fuel flow", balance.fuel_flow, "kg/h"),
        ("Excess air", balance.excess_air, "%"),
        ("Evaporated water", balance.evaporated_water, "kg/h"),
        ("Specific energy", balance.specific_energy(), "kJ/kg of water"),
    ];
    let row = |(label, value, unit): (&str, Option<f64>, &str)| {
        Some([label.into(), format!("{:.1}", value?), unit.into()])
    };
    figures.into_iter().filter_map(row).collect()
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: Vec<[String; N]>,
    right_aligned: [bool; N],
) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rows: Vec<_> = std::iter::once(header.map(str::to_owned)).chain(rows).collect();
    let columns: [usize; N] = std::array::from_fn(|column| column);
    let widths =
        columns.map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |cell: &dyn Fn(usize, usize) -> String| {
        format!("|{}|", columns.map(|column| cell(column, widths[column])).join("|"))
    };
    let mut lines: Vec<_> = rows
        .iter()
        .map(|row| {
            line(&|column, width| match right_aligned[column] {
                true => format!(" {:>width$} ", row[column]),
                false => format!(" {:<width$} ", row[column]),
            })
        })
        .collect();
    lines.insert(
        1,
        line(&|column, width| {
            "-".repeat(width + 1) + if right_aligned[column] { ":" } else { "-" }
        }),
    );
    lines.join("\n")
}

fn list(heading: &str, entries: &[String]) -> String {
    if entries.is_empty() {
        String::new()
    } else {
        format!("{heading}:\n- {}", entries.join("\n- "))
    }
}
