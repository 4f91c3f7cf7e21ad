//! Gathers a group's new runs, and the receipts that they settle, into commands for the saver.

use contracts::{GroupRef, LogId, Outcome, PackedRun, ReceiptPart, SaveRunCommand, Timestamp};

/// Even at their largest, this many runs and receipts fit a message.
const MOST_ENTRIES: usize = 500;
/// How far back a receipt that the next reading continues is looked for.
const RECENT_RECEIPTS: usize = 4;

/// A reading's place in its request.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub log_id: LogId,
    pub total: u32,
    pub position: u32,
}

pub struct Commands {
    full: Vec<SaveRunCommand>,
    open: SaveRunCommand,
}

impl Commands {
    pub fn new(group: GroupRef, revision: i64) -> Self {
        Self {
            full: Vec::new(),
            open: SaveRunCommand { group, revision, runs: Vec::new(), receipts: Vec::new() },
        }
    }

    /// A receipt travels with its run, so it cannot say `saved` before that is.
    pub fn add(&mut self, at: Timestamp, mut run: Option<PackedRun>, tickets: &[Ticket]) {
        let outcome = if run.is_some() { Outcome::Saved } else { Outcome::Held };
        for some_tickets in
            tickets.chunks(MOST_ENTRIES).chain(tickets.is_empty().then_some(tickets))
        {
            if self.open.runs.len().max(self.open.receipts.len()) >= MOST_ENTRIES {
                let next = Self::new(self.open.group, self.open.revision).open;
                let full = std::mem::replace(&mut self.open, next);
                run = run.or_else(|| full.runs.last().filter(|last| last.timestamp == at).cloned());
                self.full.push(full);
            }
            self.open.runs.extend(run.take());
            some_tickets.iter().for_each(|ticket| self.settle(*ticket, at, outcome.clone()));
        }
    }

    fn settle(
        &mut self,
        Ticket { log_id, total, position }: Ticket,
        at: Timestamp,
        outcome: Outcome,
    ) {
        let continues = |part: &&mut ReceiptPart| {
            part.log_id == log_id && part.first + part.count == position && part.outcome == outcome
        };
        match self.open.receipts.iter_mut().rev().take(RECENT_RECEIPTS).find(continues) {
            Some(part) => (part.count, part.latest) = (part.count + 1, at),
            None => {
                let part = ReceiptPart {
                    log_id,
                    total,
                    first: position,
                    count: 1,
                    earliest: at,
                    latest: at,
                    outcome,
                };
                self.open.receipts.push(part);
            }
        }
    }

    pub fn finish(mut self) -> Vec<SaveRunCommand> {
        if !(self.open.runs.is_empty() && self.open.receipts.is_empty()) {
            self.full.push(self.open);
        }
        self.full
    }
}
