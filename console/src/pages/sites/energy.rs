//! The Energy tab: where a site's energy went in a period, from its fence to its products.

use contracts::GroupId;
use domain::{Purchase, SiteFigures, SiteSummary};
use notation::{MISSING, Units, fixed, money, number, percent};

use super::period::Period;
use super::{SitePage, lineage};
use crate::api::{Reply, with_query};
use crate::charts;
use crate::charts::{Bar, Node};
use crate::pages::shared::costs;
use crate::request::{Id, PageContext};
use crate::view::{Block, Cell, Field, Figure, Link, Page, Panel, Table, Tone};

/// A longer period has no table by shift, since each of its runs would be read.
const MAX_DAYS_BY_SHIFT: f64 = 32.0;
/// With more units, the diagram joins those of each part of the site, and then the smallest.
const MAX_UNITS_IN_DIAGRAM: usize = 12;

struct View<'a> {
    context: &'a PageContext,
    site: &'a SitePage,
    period: &'a Period,
    summary: &'a SiteSummary,
    units: Units,
}

/// Says why totals cannot be compared, if the data covers over 2 % more of one year than of the other.
fn unequal_coverage(now: f64, before: f64) -> Option<String> {
    ((now - before).abs() > 0.02 * now.max(before)).then(|| {
        format!("Not compared: data covers {} now, and {} last year", percent(now), percent(before))
    })
}

impl View<'_> {
    fn address(&self, path: String) -> String {
        with_query(&path, self.period.query())
    }

    fn money(&self, amount: Option<f64>) -> Cell {
        Cell::Number(money(amount, self.summary.currency.as_deref()))
    }

    fn energy(&self, kwh: f64) -> Cell {
        Cell::Number(self.units.energy(kwh))
    }

    /// How a figure has changed since the same period of last year.
    fn change(&self, figure: fn(&SiteFigures) -> Option<f64>) -> String {
        let before = self
            .summary
            .previous_year
            .as_ref()
            .and_then(|earlier| figure(&earlier.figures).filter(|before| *before > 0.0));
        match figure(&self.summary.figures).zip(before).map(|(now, before)| now / before - 1.0) {
            Some(change) => format!(
                "{}{} on last year",
                if change >= 0.0005 { "+" } else { "" },
                percent(change)
            ),
            None => String::new(),
        }
    }

    /// The same for a total, which grows with the time that has data.
    fn change_of_total(&self, figure: fn(&SiteFigures) -> Option<f64>) -> String {
        let (change, earlier) = (self.change(figure), self.summary.previous_year.as_ref());
        let note = earlier.and_then(|earlier| {
            unequal_coverage(self.summary.figures.coverage, earlier.figures.coverage)
        });
        note.filter(|_| !change.is_empty()).unwrap_or(change)
    }

    fn headlines(&self) -> Vec<Block> {
        let SiteSummary { figures, currency, target, .. } = self.summary;
        let (units, ton, currency) = (self.units, self.units.ton_name(), currency.as_deref());
        let mut first = vec![Figure::new(
            "Bought",
            units.energy(figures.bought_kwh),
            self.change_of_total(|it| Some(it.bought_kwh)),
        )];
        first.extend(costs::figures(&figures.costs, currency, self.context));
        if let Some(tonnes) = figures.product_tonnes {
            first.push(Figure::new(
                "Product made",
                units.tons(1000.0 * tonnes),
                self.change_of_total(|it| it.product_tonnes),
            ));
            first.push(Figure::new(
                format!("Energy for a {ton}"),
                units.energy_per_ton(figures.kwh_per_tonne),
                self.change(|it| it.kwh_per_tonne),
            ));
        }
        first.extend(figures.cost_per_tonne.zip(currency).map(|(cost, currency)| {
            Figure::new(
                format!("Cost of a {ton}"),
                format!("{} {currency}", fixed(cost * units.ton_unit().1 / 1000.0, 2)),
                self.change(|it| it.cost_per_tonne),
            )
        }));
        let part = |label: &str, kwh: f64| {
            Figure::new(label, units.energy(kwh), percent(kwh / figures.bought_kwh))
        };
        let parts = [
            ("Useful", figures.useful_kwh),
            ("Losses", figures.losses_kwh.values().sum()),
            ("Unmetered", figures.unmetered_kwh),
            ("Unaccounted", figures.unaccounted_kwh),
            (domain::Figures::LOAD_UNKNOWN_LABEL, figures.load_unknown_kwh),
            ("Heat for other sites", figures.exported_kwh),
        ];
        let parts = parts
            .into_iter()
            .filter(|(_, kwh)| kwh.abs() > 5e-4 * figures.bought_kwh && figures.bought_kwh > 0.0)
            .map(|(label, kwh)| part(label, kwh));
        let second =
            parts.chain([Figure::new("Covered by data", percent(figures.coverage), "")]).collect();
        let targets = Some(costs::targets(*target, figures.coverage, currency, units))
            .filter(|targets| !targets.is_empty());
        [first, second].into_iter().chain(targets).map(Block::Figures).collect()
    }

    /// What stands for a unit or a meter in the diagram.
    fn node(&self, id: GroupId, least_kwh: f64) -> Node {
        let SiteSummary { groups, meters, .. } = self.summary;
        let is_crowded = groups.len() > MAX_UNITS_IN_DIAGRAM;
        let unit = groups.iter().find(|unit| unit.group_id == id);
        let meter = meters.iter().find(|meter| meter.meter_id == id);
        let site = unit.and_then(|unit| unit.site_id).or(meter.and_then(|meter| meter.site_id));
        let part = lineage(&self.site.all, site)
            .find(|part| part.parent_id == Some(self.site.site.id))
            .filter(|_| is_crowded);
        let (label, address) = match (part, unit, meter) {
            (Some(part), ..) => (part.name.clone(), Some(format!("/sites/{}", part.id))),
            (_, Some(unit), _) if unit.figures.input_kwh < least_kwh => {
                ("Smaller units".to_owned(), None)
            }
            (_, Some(unit), _) => (unit.name.clone(), Some(format!("/units/{id}"))),
            (.., meter) => (
                meter.map(|meter| meter.name.clone()).unwrap_or_default(),
                Some(format!("/meters/{id}")),
            ),
        };
        Node { label, address: address.map(|path| self.address(path)) }
    }

    fn diagram(&self) -> Vec<Block> {
        let own = self.summary.groups.iter().filter(|unit| unit.site_id == Some(self.site.site.id));
        let mut sizes = Vec::from_iter(own.map(|unit| unit.figures.input_kwh));
        sizes.sort_by(|one, other| other.total_cmp(one));
        let least_kwh = sizes.get(MAX_UNITS_IN_DIAGRAM - 1).copied().unwrap_or(f64::MIN);
        let chart = charts::site_sankey(self.summary, |id| self.node(id, least_kwh), self.units);
        chart.map_or(Vec::new(), |chart| {
            vec![
                Block::Chart(chart),
                Block::text("Click a unit or a meter to open it for this period."),
            ]
        })
    }

    fn purchases(&self) -> Block {
        let row = |line: &Purchase| {
            let billed = [(line.nm3, "Nm³"), (line.litres, "litres"), (line.kg, "kg")]
                .into_iter()
                .find_map(|(amount, unit)| Some(format!("{} {unit}", number(amount?))));
            [
                Cell::TwoLines(line.name.clone(), billed.unwrap_or_default()),
                self.energy(line.kwh),
                self.money(line.cost),
                Cell::Number(self.units.tons(line.co2_kg)),
            ]
        };
        Block::Table(
            Table::new(
                ["Bought", "Energy", "Cost", "CO₂"],
                self.summary.figures.costs.by_name().iter().map(row),
            )
            .showing_if("Cost", self.context.sees_costs()),
        )
    }

    fn unit_table(&self) -> Block {
        let mut units = Vec::from_iter(&self.summary.groups);
        units.sort_by(|one, other| other.figures.input_kwh.total_cmp(&one.figures.input_kwh));
        let rows = units.iter().map(|unit| {
            let (name, figures) = (unit.name.clone(), &unit.figures);
            let supplied: f64 = figures
                .costs
                .purchases
                .iter()
                .filter(|line| line.supplier_id.is_some())
                .map(|line| line.kwh)
                .sum();
            [
                if unit.deleted {
                    Cell::TwoLines(name, "Since deleted".into())
                } else {
                    Cell::Link(name, self.address(format!("/units/{}", unit.group_id)))
                },
                self.energy(figures.input_kwh),
                if supplied > 0.0 { self.energy(supplied) } else { Cell::Number(MISSING.into()) },
                self.money(figures.costs.cost),
                Cell::Number(percent(figures.efficiency)),
                Cell::Number(self.units.energy_per_ton(figures.kwh_per_tonne)),
                Cell::Number(percent(figures.coverage)),
            ]
        });
        Table::new(
            [
                "Unit",
                "Input",
                "From other units",
                "Cost",
                "Efficiency",
                "For the product",
                "Covered",
            ],
            rows,
        )
        .showing_if("Cost", self.context.sees_costs())
        .or_empty_text("No unit stands here. Put one here under its Place.")
    }

    fn meter_table(&self) -> Block {
        let rows = self.summary.meters.iter().map(|meter| {
            let link =
                Cell::Link(meter.name.clone(), self.address(format!("/meters/{}", meter.meter_id)));
            [
                link,
                self.energy(meter.counted_kwh),
                self.energy(meter.unmetered_kwh),
                Cell::Number(percent(meter.coverage)),
            ]
        });
        Table::new(["Meter", "Counted", "Unmetered", "Covered"], rows)
            .or_empty_text("It has no meter, so what it buys is the sum of its units.")
    }

    fn shift_table(&self, by_shift: &SiteSummary) -> Block {
        let rows = by_shift.shifts.iter().filter(|shift| shift.hours > 0.0).map(|shift| {
            let figures = &shift.figures;
            [
                Cell::text(shift.name.as_deref().unwrap_or("Between shifts")),
                self.energy(figures.bought_kwh),
                self.money(figures.costs.cost),
                Cell::Number(self.units.tons(figures.product_tonnes.map(|tonnes| 1000.0 * tonnes))),
                Cell::Number(self.units.energy_per_ton(figures.kwh_per_tonne)),
            ]
        });
        Block::Table(
            Table::new(["Shift", "Bought", "Cost", "Product", "For the product"], rows)
                .showing_if("Cost", self.context.sees_costs()),
        )
    }

    fn over_time(&self) -> Block {
        let bars = |summary: &SiteSummary| {
            Vec::from_iter(summary.buckets.iter().map(|bucket| Bar {
                from: bucket.from,
                to: bucket.to,
                kwh: bucket.figures.is_known().then_some(bucket.figures.bought_kwh),
            }))
        };
        let earlier = self.summary.previous_year.as_deref().map(bars).unwrap_or_default();
        let path = self.site.address("");
        let address = |bar: &Bar| {
            with_query(
                &path,
                [
                    ("from", bar.from.to_string()),
                    ("to", bar.to.to_string()),
                    ("basis", self.context.query.get("basis").to_owned()),
                ],
            )
        };
        Block::Chart(charts::bought(
            &bars(self.summary),
            &earlier,
            address,
            &self.site.zone,
            self.units,
        ))
    }
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let site = SitePage::load(&context, id).await?;
    let period = Period::of(&context, &site.zone)?;
    let path = |more: [(&'static str, &str); 2]| {
        let more = more
            .into_iter()
            .chain([("basis", context.query.get("basis"))])
            .map(|(name, value)| (name, value.to_owned()));
        with_query(&format!("sites/{id}/summary"), period.query().chain(more))
    };
    let summary: SiteSummary =
        context.api.get(&path([("bucket", period.bucket()), ("compare", "previousYear")])).await?;
    let view = View {
        context: &context,
        site: &site,
        period: &period,
        summary: &summary,
        units: context.units,
    };

    let basis = Field::select("basis", "Heating value", [("lhv", "Lower")]).or_none("Higher");
    let parts = site.all.iter().filter(|part| {
        part.parent_id == Some(site.site.id) || Some(part.id) == site.site.parent_id
    });
    let parts = Vec::from_iter(
        parts.map(|part| Link::new(&part.name, view.address(format!("/sites/{}", part.id)))),
    );
    let top = Panel::new("", period.picker(&context, &site.zone, Some(basis)))
        .and((!parts.is_empty()).then_some(Block::Links(parts)));
    if !summary.figures.is_known() {
        let panels = [
            top.and([Block::empty("There is no data for this period.")]),
            Panel::new("Units", [view.unit_table()]),
        ];
        return Ok(site.page(&context, panels));
    }
    let cautions =
        summary.cautions.iter().map(|caution| Block::Note(Tone::Warning, caution.clone()));
    let mut panels = vec![
        top.and(view.headlines()).and(cautions),
        Panel::new("From the fence to the products and the losses", view.diagram()),
        Panel::new(
            format!("Bought by {}", period.bucket()),
            [view.over_time(), Block::text("Click a bar to open its period.")],
        ),
        Panel::new("Units", [view.unit_table()]),
        Panel::new("What was bought", [view.purchases()]).half(),
        Panel::new("Meters", [view.meter_table()]).half(),
    ];
    if period.days() <= MAX_DAYS_BY_SHIFT
        && lineage(&site.all, Some(site.site.id)).any(|outer| !outer.shifts.is_empty())
    {
        let by_shift = context.api.get(&path([("bucket", "shift"), ("compare", "")])).await?;
        panels.push(Panel::new("By shift", [view.shift_table(&by_shift)]));
    }
    Ok(site.page(&context, panels))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_compared_only_between_years_that_are_covered_alike() {
        let compared = [(1.0, 0.99), (0.5, 0.5), (1.0, 0.2), (0.94, 1.0)];
        let compared = compared.map(|(now, before)| unequal_coverage(now, before).is_none());
        assert_eq!(compared, [true, true, false, false]);
    }
}
