//! Progress on standard error: a bar on a terminal, and a line for each tenth in a log.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn spinner(activity: &'static str) -> ProgressBar {
    let spinner =
        ProgressBar::new_spinner().with_message(activity).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}

pub struct Progress {
    bar: ProgressBar,
    total: u64,
}

impl Progress {
    pub fn new(activity: &'static str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{msg:10} {wide_bar} {percent:>3} %, {eta} left");
        let bar = ProgressBar::new(total).with_style(style.expect("a valid template"));
        let bar = bar.with_message(activity).with_finish(ProgressFinish::AndClear);
        Self { bar, total: total.max(1) }
    }

    pub fn advance_to(&self, done: u64) {
        let tenths = |done: u64| 10 * done / self.total;
        if self.bar.is_hidden() && tenths(done) > tenths(self.bar.position()) {
            eprintln!("{}: {} %", self.bar.message(), 100 * done / self.total);
        }
        self.bar.set_position(done);
    }

    pub fn warn(&self, warning: &str) {
        self.bar.suspend(|| eprintln!("{warning}"));
    }
}
