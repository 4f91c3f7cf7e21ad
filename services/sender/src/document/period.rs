//! What a statement and a declaration share: a unit's period, its purchases and its gaps.

use anyhow::Context;
use contracts::{Exclusion, GroupId, Member, Prices, Timestamp};
use domain::{Bucket, DatasetTotals, Figures, Gaps, ReportBasis};
use notation::{Zone, fixed, input_labels, number, percent};
use serde::Serialize;
use serde_json::Value;
use thermo::Status;

use super::layout::{Cell, Part, Style, share_row};
use super::totals::{Carrier, Purchase, Totals};
use crate::Sender;
use crate::report::{GROUP_IS_GONE, Report};

pub const TONS: Style = Style::Decimals(3);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Period {
    pub group_id: GroupId,
    pub unit: String,
    time_zone: String,
    pub from: Timestamp,
    pub to: Timestamp,
    #[serde(flatten)]
    pub totals: Totals,
    /// What the figures do not cover, in words.
    pub cautions: Vec<String>,
    gaps: Gaps,
    /// The annotations that keep data out of the figures, oldest first.
    exclusions: Vec<Excluded>,
    pub bucket: &'static str,
    pub buckets: Vec<Bucket>,
    #[serde(skip)]
    pub datasets: Vec<DatasetTotals>,
    #[serde(skip)]
    pub zone: Zone,
    #[serde(skip)]
    pub prices: Prices,
    #[serde(skip)]
    pub basis: Value,
}

#[derive(Serialize)]
struct Excluded {
    from: Timestamp,
    to: Timestamp,
    text: String,
    exclude: Exclusion,
}

/// Where the bought heat went, by the lines' labels. They add up to it.
pub fn outflows(figures: &Figures) -> Vec<(&str, f64)> {
    let losses = figures.losses_kwh.iter().map(|(key, kwh)| (Figures::loss_label(key), *kwh));
    let rest = [
        ("Unaccounted", figures.unaccounted_kwh),
        (Figures::LOAD_UNKNOWN_LABEL, figures.load_unknown_kwh),
    ];
    [("Useful heat", figures.useful_kwh)].into_iter().chain(losses).chain(rest).collect()
}

pub fn tons(kilograms: impl Into<Option<f64>>) -> Option<f64> {
    kilograms.into().map(|kilograms| kilograms / 1000.0)
}

pub fn hours_of(datasets: &[DatasetTotals], status: Status) -> f64 {
    datasets.iter().map(|dataset| dataset.hours_by_status[status as usize]).sum()
}

impl Period {
    pub async fn of(sender: &Sender, report: &Report, now: Timestamp) -> anyhow::Result<Self> {
        let (peers, workspace, (group_id, from, to)) =
            (&sender.peers, report.workspace_id, report.period()?);
        let unit = peers
            .ingest
            .group(Member::reader_of(workspace), group_id)
            .await?
            .context(GROUP_IS_GONE)?;
        let prices = match report.prices.clone() {
            Some(earlier) => serde_json::from_value(earlier)?,
            None => peers.accounts.prices(Member::reader_of(workspace)).await?,
        };
        let bucket = match to.hours_since(from) / 24.0 {
            ..=2.0 => "hour",
            ..=63.0 => "day",
            _ => "month",
        };
        let history = peers
            .runs
            .report_basis(Member::reader_of(workspace), group_id, from, to, Some(bucket))
            .await?
            .context(GROUP_IS_GONE)?;
        let (zone, totals, basis) = (
            Zone::named(unit.time_zone.as_deref()),
            Totals::of(&history, &prices),
            crate::report::key_figures(&history),
        );
        let ReportBasis { summary, portions: datasets, removed_before, gaps } = history;
        let annotations = peers
            .calculator
            .annotations(Member::reader_of(workspace), group_id, from, to)
            .await?
            .into_iter();
        let mut exclusions = Vec::from_iter(annotations.filter_map(|annotation| {
            Some(Excluded {
                from: annotation.from,
                to: annotation.to,
                text: annotation.text,
                exclude: annotation.exclude?,
            })
        }));
        exclusions.sort_by_key(|excluded| excluded.from);
        let time_zone = zone.name().to_owned();
        let mut period = Self {
            group_id,
            unit: unit.name,
            time_zone,
            from,
            to,
            totals,
            cautions: Vec::new(),
            gaps,
            exclusions,
            bucket,
            buckets: summary.buckets,
            datasets,
            zone,
            prices,
            basis,
        };
        period.cautions = period.cautions(now, removed_before);
        Ok(period)
    }

    pub fn hours(&self) -> f64 {
        self.to.hours_since(self.from)
    }

    fn cautions(&self, now: Timestamp, removed_before: Option<Timestamp>) -> Vec<String> {
        let (figures, purchases) = (&self.totals.figures, &self.totals.purchases);
        let (uncovered, unrated) = (
            (1.0 - figures.coverage) * self.hours(),
            self.datasets.iter().map(|dataset| dataset.unrated_fuel_kg).sum::<f64>(),
        );
        let invalid_hours = hours_of(&self.datasets, Status::Incomplete)
            + hours_of(&self.datasets, Status::Implausible);
        let meters = if figures.counted.is_empty() {
            ""
        } else {
            " Only what a meter counted across a gap is included."
        };
        let without_factor = purchases
            .iter()
            .filter(|line| line.co2_kg.is_none())
            .map(|line| line.name.to_lowercase())
            .collect::<Vec<_>>();
        let cautions = [
            (now < self.to).then(|| "The period had not ended when this was issued.".to_owned()),
            (uncovered > 1e-6).then(|| {
                let share = percent(1.0 - figures.coverage);
                format!("There is no data for {} h of {} h ({share}), or none that tells the energy bought. Gaps are not filled.{meters}", number(uncovered), number(self.hours()))
            }),
            (invalid_hours > 0.0).then(|| format!("For {} h the runs are incomplete or implausible. Their energy counts only where it is known.", number(invalid_hours))),
            (figures.inferred_kwh > 0.0).then(|| format!("{} kWh were not metered, but inferred from the load and the losses.", fixed(figures.inferred_kwh, 0))),
            (self.totals.stated_kwh > 0.0).then(|| format!("{} kWh were not metered, but come from a constant that was typed into the dataset.", fixed(self.totals.stated_kwh, 0))),
            (!self.exclusions.is_empty()).then(|| "Annotations exclude some of this period's data. They are listed with their reasons.".to_owned()),
            (unrated > 0.0).then(|| format!("{} kg of fuel were metered while its heating value was not known. No other figure includes them.", number(unrated))),
            (!without_factor.is_empty()).then(|| format!("There is no total of CO2, since no factor is known for: {}.", without_factor.join(", "))),
            removed_before.filter(|before| *before > self.from && self.totals.known(0.0).is_some()).map(|before| {
                format!("Only totals by the quarter of an hour are kept before {}, so gaps there are not listed.", self.zone.time(before))
            }),
        ];
        cautions.into_iter().flatten().collect()
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        vec![("Period", format!("{} ({})", self.zone.period(self.from, self.to), self.time_zone))]
    }

    /// Whole kWh, unless there are few.
    pub fn energy(&self) -> Style {
        Style::Decimals(if self.totals.figures.input_kwh < 1000.0 { 2 } else { 0 })
    }

    pub fn label_of(&self, bucket: &Bucket) -> String {
        let length = match self.bucket {
            "hour" => "2026-01-31 14:00".len(),
            "day" => "2026-01-31".len(),
            _ => "2026-01".len(),
        };
        self.zone.time(bucket.from)[..length].to_owned()
    }

    /// With the columns `more_cells` beside each line's kWh, and how much of it was metered.
    pub fn purchases(
        &self,
        head: &[&str],
        more_cells: impl Fn(&Purchase) -> Vec<Cell>,
    ) -> Vec<Part> {
        let (totals, energy) = (&self.totals, self.energy());
        if totals.purchases.is_empty() {
            return vec![Part::text("No energy is on record for this period.")];
        }
        let total = Purchase {
            carrier: Carrier::Unknown,
            name: "Total".into(),
            kwh: totals.figures.input_kwh,
            kg: Some(totals.fuel_kg).filter(|kg| *kg > 0.0),
            price_per_kwh: None,
            cost: totals.cost,
            co2_kg: totals.co2_kg,
            biogenic_co2_kg: totals.biogenic_co2_kg,
        };
        let row = |line: &Purchase| {
            [vec![Cell::text(&line.name), energy.of(line.kwh)], more_cells(line)].concat()
        };
        let share = |name, kwh: f64| {
            (
                false,
                [vec![Cell::text(name), energy.of(kwh)], vec![Cell::EMPTY; head.len()]].concat(),
            )
        };
        let shares = [
            share("of which metered", (totals.figures.metered_kwh - totals.stated_kwh).max(0.0)),
            share("of which from typed constants", totals.stated_kwh),
            share("of which inferred", totals.figures.inferred_kwh),
        ];
        let rows = totals
            .purchases
            .iter()
            .map(|line| (false, row(line)))
            .chain([(true, row(&total))])
            .chain(shares);
        vec![Part::table(&[&["", "kWh"], head].concat(), rows)]
    }

    /// Bought = useful + losses + unaccounted + load not known.
    pub fn balance_table(&self) -> Part {
        let bought = self.totals.figures.input_kwh;
        let row = |is_total, label, kwh: f64| {
            (is_total, share_row(label, self.energy().of(kwh), kwh / bought))
        };
        let rows = outflows(&self.totals.figures)
            .into_iter()
            .filter(|(_, kwh)| kwh.abs() > 1e-7 * bought)
            .map(|(label, kwh)| row(false, label, kwh));
        Part::table(&["", "kWh", "Of what was bought"], rows.chain([row(true, "Bought", bought)]))
    }

    /// As text and not as a table, since a reason may be long.
    pub fn exclusions(&self) -> Vec<Part> {
        let entries = self.exclusions.iter().map(|Excluded { from, to, text, exclude }| {
            let inputs = match exclude {
                Exclusion::All(_) => "All inputs".to_owned(),
                Exclusion::Inputs(names) => input_labels(names),
            };
            Part::Text(format!(
                "{inputs}, from {} to {}: {text}",
                self.zone.time(*from),
                self.zone.time(*to)
            ))
        });
        let heading = (!self.exclusions.is_empty()).then(|| Part::heading("Excluded data"));
        heading.into_iter().chain(entries).collect()
    }

    pub fn gaps(&self) -> Vec<Part> {
        let Gaps { count, longest } = &self.gaps;
        let rows = longest.iter().map(|gap| {
            (
                false,
                [
                    Cell::Text(self.zone.time(gap.from)),
                    Cell::Text(self.zone.time(gap.to)),
                    Style::Short.of(gap.to.hours_since(gap.from)),
                ],
            )
        });
        let heading = if *count > longest.len() as u64 {
            format!("The {} longest of {count} gaps", longest.len())
        } else {
            "Gaps".to_owned()
        };
        if longest.is_empty() {
            Vec::new()
        } else {
            vec![Part::Heading(heading), Part::table(&["From", "To", "Hours"], rows)]
        }
    }

    pub fn by_bucket(&self) -> [Part; 2] {
        let energy = self.energy();
        let row = |label, figures: &Figures| {
            let known = |kwh| energy.of((figures.coverage > 0.0 || kwh != 0.0).then_some(kwh));
            let shares =
                [figures.efficiency, Some(figures.coverage)].map(|share| Style::Percent.of(share));
            [
                vec![Cell::Text(label), known(figures.input_kwh), known(figures.useful_kwh)],
                shares.into(),
            ]
            .concat()
        };
        let rows =
            self.buckets.iter().map(|bucket| (false, row(self.label_of(bucket), &bucket.figures)));
        let rows = rows.chain([(true, row("Whole period".into(), &self.totals.figures))]);
        [
            Part::Heading(format!("By {}", self.bucket)),
            Part::table(&["", "Bought, kWh", "Useful, kWh", "Efficiency", "Coverage"], rows),
        ]
    }
}
