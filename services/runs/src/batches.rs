//! Gathers a kiln's runs into batches. A batch lasts from the first to the last run of its name,
//! with no other name between.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use contracts::{GroupKey, MeterStep, Timestamp};
use sqlx::PgConnection;
use thermo::{Balance, Cycle, Input, InputSet, Method, Parameters, Status, Warning};

use crate::catalogue::Setup;
use crate::history;
use crate::scan::Held;
use crate::store::{BLOCKS, batches as store};
use crate::stored::StoredRun;

/// A name that comes again after this long is another batch's.
const LONGEST_PAUSE_SECONDS: i32 = 7 * 86_400;
const BLOCKS_AT_ONCE: usize = 64;

pub struct WholeBatch {
    pub name: String,
    pub span: Range<Timestamp>,
    pub is_running: bool,
    pub setup: Arc<Setup>,
    pub parameters: Parameters,
    pub balance: Balance,
    /// The span of each run, and its share of the heat that was bought.
    pub shares: Vec<(Range<Timestamp>, f64)>,
}

struct Open {
    name: String,
    span: Range<Timestamp>,
    /// That of its last run.
    setup: Arc<Setup>,
    cycle: Box<Cycle>,
    /// The kWh of each run.
    bought: Vec<(Range<Timestamp>, f64)>,
    /// The meters that had a total when it began.
    meters: InputSet,
    has_newest_run: bool,
    /// Whether no further run can belong to it.
    is_over: bool,
    /// Whether its meters have nothing more to tell either.
    is_settled: bool,
}

pub struct Batches {
    group: GroupKey,
    now: Timestamp,
    open: VecDeque<Open>,
    /// Since the start of the first open batch.
    steps: Vec<(Input, MeterStep, Range<Timestamp>)>,
    counted_until: Vec<(Input, Timestamp)>,
}

impl Batches {
    /// `None` for a group that has had none.
    pub async fn of(
        connection: &mut PgConnection,
        group: GroupKey,
        now: Timestamp,
    ) -> sqlx::Result<Option<Self>> {
        let batches = Self {
            group,
            now,
            open: VecDeque::new(),
            steps: Vec::new(),
            counted_until: Vec::new(),
        };
        Ok(store::has_any(connection, group).await?.then_some(batches))
    }

    /// Where to start reading so as to see the whole of a batch that is in the kiln at `from`.
    pub async fn start_for(
        &self,
        connection: &mut PgConnection,
        from: Timestamp,
    ) -> anyhow::Result<Timestamp> {
        let (mut start, mut name, mut before) = (from, None, from);
        while before > Timestamp::EPOCH {
            let blocks = BLOCKS.before(connection, self.group, before, BLOCKS_AT_ONCE).await?;
            before = blocks.last().map_or(Timestamp::EPOCH, |oldest| oldest.starts_at);
            for block in &blocks {
                for run in StoredRun::unpack(block)?.iter().rev().filter(|run| run.at < from) {
                    match run.open()?.entries.batch {
                        Some(batch) if *name.get_or_insert(batch.clone()) != batch => {
                            return Ok(start);
                        }
                        Some(_) => start = run.at,
                        None if run.at.plus_seconds(2 * LONGEST_PAUSE_SECONDS) < start => {
                            return Ok(start);
                        }
                        None => {}
                    }
                }
            }
        }
        Ok(start)
    }

    /// Takes the next run, or `None` after the last.
    pub fn add(&mut self, run: Option<&Held>) {
        let Some(run) = run else {
            return self.open.iter_mut().for_each(|batch| batch.is_settled = true);
        };
        let (name, meters) = (run.body.entries.batch.as_ref(), &run.body.entries.meters);
        self.counted_until = meters
            .iter()
            .filter_map(|meter| Some((meter.input, run.counted_until(meter)?)))
            .collect();
        for batch in &mut self.open {
            let is_long_ago = batch.span.end.plus_seconds(LONGEST_PAUSE_SECONDS) < run.span.start;
            batch.is_over |= is_long_ago || name.is_some_and(|name| *name != batch.name);
            batch.is_settled |=
                is_long_ago || (batch.is_over && run.has_counted_until(batch.span.end));
        }
        if let Some(name) = name {
            if self.open.back().is_none_or(|last| last.is_over) {
                self.open.push_back(Open {
                    name: name.clone(),
                    span: run.span.clone(),
                    setup: run.setup.clone(),
                    cycle: Box::default(),
                    bought: Vec::new(),
                    meters: self.counted_until.iter().map(|(input, _)| *input).collect(),
                    has_newest_run: false,
                    is_over: false,
                    is_settled: false,
                });
            }
            if let Some(batch) = self.open.back_mut() {
                (batch.span.end, batch.setup, batch.has_newest_run) =
                    (run.span.end, run.setup.clone(), run.is_newest);
                batch.cycle.add(run.body.numbers(), &run.body.balance, run.hours());
                batch
                    .bought
                    .push((run.span.clone(), run.body.balance.bought().max(0.0) * run.hours()));
            }
        }
        if !self.open.is_empty() {
            self.steps.extend(
                run.meter_steps().map(|(meter, step, span)| (meter.input, step.clone(), span)),
            );
        }
    }

    pub fn has_open_before(&self, at: Timestamp) -> bool {
        self.open.front().is_some_and(|batch| batch.span.start < at)
    }

    /// The next batch that reaches into `range` and of which all is known.
    pub async fn take_whole(
        &mut self,
        connection: &mut PgConnection,
        range: &Range<Timestamp>,
    ) -> anyhow::Result<Option<WholeBatch>> {
        while let Some(batch) = self.open.pop_front_if(|batch| batch.is_settled) {
            let end = batch.span.end;
            let is_wanted = batch.span.start < range.end && end > range.start;
            let whole = if is_wanted { Some(self.close(connection, batch).await?) } else { None };
            self.steps.retain(|(.., span)| span.end > end);
            if whole.is_some() {
                return Ok(whole);
            }
        }
        Ok(None)
    }

    async fn close(
        &self,
        connection: &mut PgConnection,
        mut batch: Open,
    ) -> anyhow::Result<WholeBatch> {
        let own_time = self.own_time(connection, &batch).await?;
        for (input, value) in
            store::notes(connection, self.group, &batch.name, &own_time).await?.concat()
        {
            batch.cycle.note(input, value);
        }
        let last_reading = batch.span.end.minus_seconds(2 * batch.setup.max_age_seconds);
        for (input, _) in self
            .counted_until
            .iter()
            .filter(|(input, until)| batch.meters.contains(*input) && *until >= last_reading)
        {
            let inside = |(_, step, span): &(_, MeterStep, Range<Timestamp>)| {
                let shared = span.end.min(batch.span.end).0 - span.start.max(batch.span.start).0;
                let share = shared.max(0) as f64 / step.microseconds as f64;
                Some((step.amount * share, step.kwh.or((shared <= 0).then_some(0.0))? * share))
            };
            let mut steps = self.steps.iter().filter(|(counted, ..)| counted == input).map(inside);
            let sum = steps.try_fold((0.0, 0.0), |sum, step| {
                step.map(|step| (sum.0 + step.0, sum.1 + step.1))
            });
            if let Some((amount, kwh)) = sum.filter(|_| input.bought_as().is_some()) {
                batch.cycle.meter(*input, amount, kwh);
            }
        }

        let Open { name, mut span, setup, cycle, bought, has_newest_run, .. } = batch;
        let (parameters, mut balance) =
            cycle.close(&setup.parameters()?, setup.measured, span.end.hours_since(span.start));
        let is_running = has_newest_run && self.now < span.end;
        if is_running {
            span.end = self.now.max(span.start);
            balance = Balance {
                status: Status::Incomplete,
                method: Some(Method::Batch),
                warnings: vec![Warning::CycleRunning],
                ..Balance::default()
            };
        }
        let total: f64 = bought.iter().map(|(_, kwh)| kwh).sum();
        let shares = match total {
            0.0 => vec![(span.clone(), 1.0)],
            _ => bought.into_iter().map(|(span, kwh)| (span, kwh / total)).collect(),
        };
        Ok(WholeBatch { name, span, is_running, setup, parameters, balance, shares })
    }

    /// When a note of its name is the batch's own: always, or up to halfway to a namesake.
    async fn own_time(
        &self,
        connection: &mut PgConnection,
        batch: &Open,
    ) -> anyhow::Result<Range<Timestamp>> {
        let mut own = Timestamp::EPOCH..Timestamp::FAR_FUTURE;
        for at in store::seen_outside(connection, self.group, &batch.name, &batch.span).await? {
            let run = history::stored_until(connection, self.group, at).await?;
            if run
                .map(|run| run.open())
                .transpose()?
                .is_some_and(|run| run.entries.batch.as_ref() == Some(&batch.name))
            {
                if at < batch.span.start {
                    own.start = own.start.max(Timestamp(at.0.midpoint(batch.span.start.0)));
                } else {
                    own.end = own.end.min(Timestamp(at.0.midpoint(batch.span.end.0)));
                }
            }
        }
        Ok(own)
    }
}
