//! Sums of energy over time, and the figures that follow from them.

use std::collections::BTreeMap;

use contracts::ConfigurationKey;
use domain::{Costs, Figures, MeterStep, RunBody};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use thermo::insight::Period;
use thermo::{Balance, Input, InputSet, Item, Load, Method, Product, ROUNDING_ERROR, Side, Status};

use crate::aggregate::ReportDetails;
use crate::aggregate::coverage::{AwaitingLoad, LoadKnowledge};
use crate::model::TimedRun;

/// The share of a period that stands for the whole.
const MOST: f64 = 0.9;

/// Sums in kWh, unless the name says otherwise. It is stored, so its field order is fixed.
#[derive(Default, Serialize, Deserialize)]
pub struct Totals {
    pub runs: f64,
    pub covered_hours: f64,
    bought: f64,
    inferred: f64,
    /// Kept out of `bought` and `inferred` for as long as a meter's step may still replace it.
    #[serde(skip)]
    inferred_for_meter: f64,
    bought_for_load: f64,
    bought_idle: f64,
    useful: f64,
    /// The remainder of the `ok` balances. `figures` adds whatever else is left of the bought heat.
    unaccounted: f64,
    /// The losses, by position in `Item::ALL`.
    losses: BTreeMap<u8, f64>,
    /// The amounts that meters counted, by position in `Input::ALL`.
    counted: BTreeMap<u8, f64>,
    /// Combustion efficiency, of the runs that know their fuel and of those that do not.
    by_fuel: Mean,
    by_time: Mean,
    /// Boxed, since a map takes room for eleven at once, and most totals have one.
    pub details: BTreeMap<ConfigurationKey, Box<ReportDetails>>,
    /// The hours of `bought_for_load`.
    load_hours: f64,
    /// The longest step of a meter that was spread over a load. A shorter period has no efficiency.
    longest_step_hours: f64,
    /// What was bought while the load was unknown, less the known losses.
    load_unknown: f64,
    /// The hours of the `ok` runs, with or without a load, and what they bought.
    ok_hours: f64,
    ok_bought: f64,
    /// The hours of the `ok` runs whose load was measured as zero, and what they bought.
    unloaded_hours: f64,
    unloaded_bought: f64,
    product_kg: f64,
    process_co2_kg: f64,
    /// What was bought while the product was not known, less `load_unknown`.
    without_product: f64,
    /// The measured ambient temperature, while the unit is not idle.
    ambient: Mean,
    /// What was weighed while the useful heat was not known, and the bought heat was.
    product_without_load_kg: f64,
    /// What was weighed while neither was known.
    product_without_energy_kg: f64,
}

#[derive(Default, Serialize, Deserialize)]
struct Mean {
    weighted: f64,
    weight: f64,
    hours: f64,
}

impl Mean {
    fn add(&mut self, weighted: f64, weight: f64, hours: f64) {
        self.weighted += weighted;
        self.weight += weight;
        self.hours += hours;
    }

    fn add_share(&mut self, other: &Self, share: f64) {
        self.add(other.weighted * share, other.weight * share, other.hours * share);
    }

    fn times_hours(&self) -> f64 {
        ratio(self.weighted, self.weight).unwrap_or(0.0) * self.hours
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// Where a run's bought heat goes in the totals.
enum LoadState {
    Loaded,
    Idle,
    ExhaustOnly,
    /// Also a run inside a batch, until its batch is added.
    Unknown,
}

impl LoadState {
    fn of(run: &TimedRun, has_batches: bool) -> Self {
        let balance = &run.body.balance;
        if run.body.summary_data.batch.is_some() {
            Self::Unknown
        } else if has_batches && run.config.in_batches() {
            Self::Idle
        } else if balance.load().is_some() {
            Self::Loaded
        } else {
            match (balance.status, balance.method) {
                (Status::Idle, _) => Self::Idle,
                (Status::Ok, Some(Method::Combustion)) => Self::ExhaustOnly,
                _ => Self::Unknown,
            }
        }
    }
}

/// What a run that holds for `hours` knows about the use of the heat that a meter counted meanwhile.
pub fn knowledge(run: &TimedRun, hours: f64, has_batches: bool) -> LoadKnowledge {
    match LoadState::of(run, has_batches) {
        LoadState::Loaded if run.body.balance.status == Status::Idle && run.config.has_meters => {
            return LoadKnowledge::MeterAtRest { runs: 1 };
        }
        LoadState::Loaded | LoadState::Idle => return LoadKnowledge::Explained,
        LoadState::ExhaustOnly | LoadState::Unknown => {}
    }
    let balance = &run.body.balance;
    let metered = run.meters().map(|meter| meter.input);
    let awaited: InputSet = metered
        .filter(|input| input.bought_as().is_some() && balance.missing.contains(*input))
        .collect();
    let is_awaiting = !awaited.is_empty() && !run.config.solves_for_fuel();
    let Some(useful) = balance.useful_without(awaited).filter(|_| is_awaiting) else {
        return LoadKnowledge::Unknown;
    };
    let Product { flow, co2 } = run.product().unwrap_or(Product { flow: 0.0, co2: None });
    LoadKnowledge::AwaitsMeter(AwaitingLoad {
        useful_kwh: useful * hours,
        other_bought_kwh: balance.bought().max(0.0) * hours,
        product_kg: flow * hours,
        process_co2_kg: co2.unwrap_or(0.0) * hours,
    })
}

impl Totals {
    /// Derives `load_unknown`, which the first release did not store.
    pub fn upgrade_from_first_release(&mut self) {
        let placed =
            self.bought_idle + self.useful + self.losses.values().sum::<f64>() + self.unaccounted;
        self.load_unknown = (self.bought - placed).max(0.0);
    }

    /// Marks totals that were stored without their product.
    pub fn upgrade_without_product(&mut self) {
        self.without_product = self.bought - self.load_unknown;
    }

    /// Adds `hours` of a run. Once a kiln has had a batch, only its batches have a load.
    pub fn add_run(&mut self, run: &TimedRun, hours: f64, has_batches: bool) {
        let RunBody { balance, summary_data, .. } = &run.body;
        // Air that comes in colder than ambient is a negative preheat, but nothing is sold back.
        let bought = balance.bought().max(0.0) * hours;
        self.covered_hours += if balance.knows_bought() { hours } else { 0.0 };
        let unmetered = (bought - run.bought_by_meters() * hours).max(0.0);
        self.bought += unmetered;
        self.details.entry(run.config.key).or_default().add_run(run, hours, unmetered);
        if run.infers_metered_input() {
            self.inferred_for_meter += balance.inferred() * hours;
        } else {
            self.inferred += balance.inferred() * hours;
        }
        if balance.status == Status::Ok {
            self.ok_hours += hours;
            self.ok_bought += bought;
            let has_no_load = balance.load().is_some_and(|load| load.useful <= 0.0);
            if has_no_load && summary_data.batch.is_none() {
                self.unloaded_hours += hours;
                self.unloaded_bought += bought;
            }
        }

        let state = LoadState::of(run, has_batches);
        match state {
            LoadState::Loaded => self.add_load(balance, run.product(), hours),
            LoadState::Idle => self.bought_idle += bought,
            LoadState::ExhaustOnly => {
                let losses = self.add_losses(balance, hours);
                self.load_unknown += unmetered - losses;
                self.without_product += losses;
            }
            LoadState::Unknown => {
                self.load_unknown += unmetered;
                self.add_product_without_load(run, hours, has_batches);
            }
        }
        if let Some(temp) = run.ambient_temp().filter(|_| !matches!(state, LoadState::Idle)) {
            self.ambient.add(temp * hours, hours, hours);
        }
        let efficiency = balance.combustion_efficiency.filter(|_| balance.status == Status::Ok);
        match (efficiency, balance.items.get(Item::Fuel).map(|_| balance.fuel_heat())) {
            (Some(efficiency), Some(fuel)) => {
                self.by_fuel.add(efficiency * fuel * hours, fuel * hours, hours)
            }
            (Some(efficiency), None) => self.by_time.add(efficiency * hours, hours, hours),
            (None, _) => {}
        }
    }

    fn add_load(&mut self, balance: &Balance, product: Option<Product>, hours: f64) {
        if let Some(Product { flow, co2 }) = product {
            self.product_kg += flow * hours;
            self.process_co2_kg += co2.unwrap_or(0.0) * hours;
        }
        self.bought_for_load += balance.bought().max(0.0) * hours;
        self.useful += balance.items.total(Side::Useful) * hours;
        self.unaccounted += balance.unaccounted().unwrap_or(0.0) * hours;
        self.load_hours += hours;
        self.add_losses(balance, hours);
    }

    /// A run that awaits a meter's step is added with that step, and a batch as a whole.
    fn add_product_without_load(&mut self, run: &TimedRun, hours: f64, has_batches: bool) {
        if let Some(Product { flow, co2 }) = run.product()
            && run.body.balance.status == Status::Incomplete
            && !run.config.in_batches()
            && matches!(knowledge(run, hours, has_batches), LoadKnowledge::Unknown)
        {
            let balance = &run.body.balance;
            if balance.knows_bought() {
                self.product_without_load_kg += flow * hours;
                self.without_product -= balance.bought().max(0.0) * hours;
            } else {
                self.product_without_energy_kg += flow * hours;
            }
            self.process_co2_kg += co2.unwrap_or(0.0) * hours;
        }
    }

    /// Adds the losses and returns their sum. Heat that came in and was not bought is a negative loss.
    fn add_losses(&mut self, balance: &Balance, hours: f64) -> f64 {
        let free = balance.items.on(Side::Input).filter(|(item, _)| !balance.buys(*item));
        let recovered = free.map(|(item, kilowatts)| (item, -kilowatts));
        let mut sum = 0.0;
        for (item, kilowatts) in balance.items.on(Side::Loss).chain(recovered) {
            *self.losses.entry(item as u8).or_default() += kilowatts * hours;
            sum += kilowatts * hours;
        }
        sum
    }

    /// Assigns the heat that a batch's runs have added as bought to its load and its losses.
    pub fn add_batch(&mut self, balance: &Balance, hours: f64) {
        if balance.status == Status::Ok {
            self.add_load(balance, balance.product, hours);
            self.load_unknown -= balance.bought() * hours;
        }
    }

    /// Assigns a part of a meter's step. Where the runs explain it, any difference is unaccounted.
    pub fn assign_metered(&mut self, kwh: f64, knowledge: LoadKnowledge, step_hours: f64) {
        match knowledge {
            LoadKnowledge::Explained => {}
            LoadKnowledge::MeterAtRest { .. } => self.bought_for_load += kwh,
            LoadKnowledge::Unknown => self.load_unknown += kwh,
            LoadKnowledge::AwaitsMeter(_) => {
                self.bought_for_load += kwh;
                self.longest_step_hours = self.longest_step_hours.max(step_hours);
            }
        }
    }

    /// Adds a share of `hours` for which only a meter gives the bought heat.
    pub fn cover(&mut self, hours: f64, knowledge: LoadKnowledge, share: f64) {
        self.covered_hours += hours * share;
        if let LoadKnowledge::AwaitsMeter(load) = knowledge {
            self.useful += load.useful_kwh * share;
            self.product_kg += load.product_kg * share;
            self.process_co2_kg += load.process_co2_kg * share;
            self.load_hours += hours * share;
            self.bought_for_load += load.other_bought_kwh * share;
            self.load_unknown -= load.other_bought_kwh * share;
        }
    }

    /// Keeps or discards the energy that was inferred for a silent meter.
    pub fn resolve_inferred(&mut self, is_kept: bool) {
        self.details.values_mut().for_each(|details| details.resolve_inferred(is_kept));
        let inferred = std::mem::take(&mut self.inferred_for_meter);
        if is_kept {
            self.bought += inferred;
            self.inferred += inferred;
        }
    }

    /// Adds a share of a meter's step. `run` is the last that was read, and gives the fuel.
    pub fn add_step(&mut self, run: &TimedRun, input: Input, step: &MeterStep, share: f64) {
        self.details.entry(run.config.key).or_default().add_step(run, input, step, share);
        self.bought += step.kwh.unwrap_or(0.0) * share;
        if run.meters().any(|meter| meter.input == input) || run.config.has_meters {
            *self.counted.entry(input as u8).or_default() += step.amount * share;
        }
    }

    pub fn add_share(&mut self, other: &Self, share: f64) {
        for (key, details) in &other.details {
            self.details.entry(*key).or_default().add_share(details, share);
        }
        self.runs += other.runs * share;
        self.covered_hours += other.covered_hours * share;
        self.bought += other.bought * share;
        self.inferred += other.inferred * share;
        self.bought_for_load += other.bought_for_load * share;
        self.bought_idle += other.bought_idle * share;
        self.useful += other.useful * share;
        self.unaccounted += other.unaccounted * share;
        self.load_unknown += other.load_unknown * share;
        self.load_hours += other.load_hours * share;
        self.ok_hours += other.ok_hours * share;
        self.ok_bought += other.ok_bought * share;
        self.unloaded_hours += other.unloaded_hours * share;
        self.unloaded_bought += other.unloaded_bought * share;
        self.product_kg += other.product_kg * share;
        self.process_co2_kg += other.process_co2_kg * share;
        self.without_product += other.without_product * share;
        self.product_without_load_kg += other.product_without_load_kg * share;
        self.product_without_energy_kg += other.product_without_energy_kg * share;
        self.ambient.add_share(&other.ambient, share);
        self.longest_step_hours = self.longest_step_hours.max(other.longest_step_hours);
        for (own, others) in
            [(&mut self.losses, &other.losses), (&mut self.counted, &other.counted)]
        {
            others.iter().for_each(|(key, sum)| *own.entry(*key).or_default() += sum * share);
        }
        self.by_fuel.add_share(&other.by_fuel, share);
        self.by_time.add_share(&other.by_time, share);
    }

    pub fn bought_kwh(&self) -> f64 {
        self.bought
    }

    /// What was bought while idle, including what a pilot flame burns without a load.
    pub fn idle_kwh(&self) -> f64 {
        self.bought_idle + self.unloaded_bought
    }

    /// The hours in operation. A unit with only its fuel and exhaust measured runs without a load.
    pub fn running_hours(&self) -> f64 {
        (self.load_hours.max(self.ok_hours) - self.unloaded_hours).max(0.0)
    }

    /// All that was bought, over the part whose use the runs know. A meter also counts through a gap.
    pub fn bought_over_explained(&self) -> f64 {
        let in_runs = self.ok_bought.max(self.bought_for_load) + self.bought_idle;
        let explained = in_runs.max(self.bought - self.load_unknown);
        ratio(self.bought, explained).map_or(1.0, |factor| factor.max(1.0))
    }

    /// The mean load in operation, including the pauses of a cycling burner.
    pub fn mean_load(&self) -> Load {
        let hours = self.load_hours - self.unloaded_hours;
        if hours > 1e-9 {
            let bought = self.bought_for_load - self.unloaded_bought;
            Load { useful: self.useful / hours, bought: bought / hours, free: 0.0 }
        } else {
            Load {
                useful: 0.0,
                bought: ratio(self.ok_bought, self.ok_hours).unwrap_or(0.0),
                free: 0.0,
            }
        }
    }

    pub fn period(&self) -> Period {
        Period {
            hours: self.load_hours,
            useful_kwh: self.useful,
            bought_kwh: self.bought_for_load,
            product_kg: self.product_kg,
            ambient_temp: ratio(self.ambient.weighted, self.ambient.weight),
        }
    }

    /// The same with the idle time, for a saving that is verified. `None` without a load, or if the use
    /// of too much of the energy is not known.
    pub fn period_with_idle(&self) -> Option<Period> {
        let bought_kwh = self.bought_for_load + self.bought_idle;
        let known =
            ratio(bought_kwh, self.bought).filter(|share| *share >= MOST && self.useful > 0.0)?;
        Some(Period { hours: self.covered_hours * known.min(1.0), bought_kwh, ..self.period() })
    }

    /// The product in kg, and the kWh for a kilogram of it.
    fn product(&self, coverage: f64) -> (f64, Option<f64>) {
        let with_energy = self.product_kg + self.product_without_load_kg;
        let weighed = with_energy + self.product_without_energy_kg;
        match self.counted.get(&(Input::ProductFlow as u8)) {
            // A counter that is read once a shift gives most runs no rate.
            Some(counted) if weighed < MOST * counted => {
                (*counted, ratio(self.bought, *counted).filter(|_| coverage >= MOST))
            }
            _ => {
                let for_product = self.bought - self.load_unknown.max(0.0) - self.without_product;
                (weighed, ratio(for_product, with_energy))
            }
        }
    }

    pub fn figures(&self, range_hours: f64) -> Figures {
        let burning_hours = self.by_fuel.hours + self.by_time.hours;
        let efficiency_hours = self.by_fuel.times_hours() + self.by_time.times_hours();
        let useful = Some(self.useful).filter(|_| 2.0 * range_hours >= self.longest_step_hours);
        let losses =
            self.losses.iter().map(|(item, kwh)| (Item::ALL[usize::from(*item)].name(), *kwh));
        let idle = (self.bought_idle > 0.0).then_some((Figures::IDLE, self.bought_idle));
        let losses_kwh: IndexMap<_, _> =
            losses.chain(idle).map(|(name, kwh)| (name.to_owned(), kwh)).collect();
        // Less than this is the rounding of a difference.
        let beyond_rounding =
            |kwh: f64| if kwh.abs() > ROUNDING_ERROR * self.bought { kwh } else { 0.0 };
        let load_unknown_kwh = beyond_rounding(self.load_unknown).max(0.0);
        let placed =
            self.useful + losses_kwh.values().sum::<f64>() + load_unknown_kwh + self.unaccounted;
        let named_amount = |(input, amount): (&u8, &f64)| {
            (Input::ALL[usize::from(*input)].name().to_owned(), *amount)
        };
        // The sum of many short spans can round past the whole.
        let coverage = ratio(self.covered_hours, range_hours).map_or(0.0, |share| share.min(1.0));
        let (product_kg, kwh_per_kg) = self.product(coverage);
        Figures {
            product_tonnes: Some(product_kg / 1000.0).filter(|tonnes| *tonnes > 0.0),
            kwh_per_tonne: useful.and(kwh_per_kg).map(|kwh| 1000.0 * kwh),
            cost_per_tonne: None,
            costs: Costs::default(),
            process_co2_kg: Some(self.process_co2_kg).filter(|kg| *kg > 0.0),
            runs: self.runs.round() as u64,
            efficiency: useful.and_then(|useful| ratio(useful, self.bought_for_load)),
            overall_efficiency: useful
                .and_then(|useful| ratio(useful, self.bought_for_load + self.bought_idle))
                .filter(|_| self.bought_for_load > 0.0 || burning_hours == 0.0),
            combustion_efficiency: ratio(efficiency_hours, burning_hours),
            input_kwh: self.bought,
            metered_kwh: self.bought - self.inferred,
            inferred_kwh: self.inferred,
            useful_kwh: self.useful,
            losses_kwh,
            unaccounted_kwh: self.unaccounted + beyond_rounding(self.bought - placed),
            load_unknown_kwh,
            counted: self.counted.iter().map(named_amount).collect(),
            coverage,
        }
    }
}
