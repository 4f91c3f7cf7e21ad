//! Gathers a group's new runs, and the receipts that they settle, into commands for the saver.

use std::ops::Range;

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
    pub fn add(&mut self, at: Timestamp, run: Option<PackedRun>, tickets: &[Ticket]) {
        // So many requests for one time need several commands, and each gets the run.
        let (earlier, last) = tickets.split_at(tickets.len().saturating_sub(MOST_ENTRIES));
        for some_tickets in earlier.chunks(MOST_ENTRIES) {
            self.add_to_one(at, run.clone(), some_tickets);
        }
        self.add_to_one(at, run, last);
    }

    /// For a reading that is not stored.
    pub fn fail(&mut self, ticket: Ticket, at: Timestamp, cause: &str) {
        self.make_room();
        self.settle(ticket, at, Outcome::failed(cause));
    }

    fn make_room(&mut self) {
        if self.open.runs.len().max(self.open.receipts.len()) >= MOST_ENTRIES {
            let next = Self::new(self.open.group, self.open.revision).open;
            self.full.push(std::mem::replace(&mut self.open, next));
        }
    }

    /// Has the saver remove the range's runs of earlier revisions.
    pub fn remove(&mut self, range: Range<Timestamp>) {
        let mut range = range;
        if let Some(last) = self
            .open
            .runs
            .last()
            .and_then(PackedRun::removed_range)
            .filter(|last| last.end == range.start)
        {
            self.open.runs.pop();
            range.start = last.start;
        }
        self.make_room();
        self.open.runs.push(PackedRun::removal(range));
    }

    fn add_to_one(&mut self, at: Timestamp, run: Option<PackedRun>, tickets: &[Ticket]) {
        self.make_room();
        let outcome = if run.is_some() { Outcome::Saved } else { Outcome::Held };
        let has_it = self
            .open
            .runs
            .last()
            .is_some_and(|last| last.timestamp == at && last.removed_range().is_none());
        self.open.runs.extend(run.filter(|_| !has_it));
        tickets.iter().for_each(|ticket| self.settle(*ticket, at, outcome.clone()));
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

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    #[test]
    fn every_command_that_settles_a_time_has_its_run() {
        let group = GroupRef { key: 1, id: Uuid::nil().into(), owner_id: Uuid::nil().into() };
        let ticket = |id| Ticket { log_id: Uuid::from_u128(id).into(), total: 1, position: 0 };
        let (at, mut commands) = (Timestamp::YEAR_2000, Commands::new(group, 1));
        let run = PackedRun { timestamp: at, configuration: 1, body: vec![7] };
        commands.add(at, Some(run.clone()), &Vec::from_iter((0..1700).map(ticket)));
        let commands = commands.finish();
        let receipts = Vec::from_iter(commands.iter().map(|command| command.receipts.len()));
        assert_eq!(receipts, [500, 500, 700]);
        assert!(commands.iter().all(|command| command.runs == [run.clone()]));
    }
}
