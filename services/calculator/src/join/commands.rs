//! Packs a group's new runs and their receipts into commands for the runs service.

use std::ops::Range;

use contracts::{GroupRef, LogId, Outcome, PackedRun, ReceiptPart, SaveRunCommand, Timestamp};

/// How many runs or receipts a command takes. Even at their largest, they then fit a message.
const MAX_ITEMS: usize = 500;
/// How many of the last receipts are searched for one that the next reading continues.
const RECENT_RECEIPTS: usize = 4;

/// A reading's place in its request.
#[derive(Clone, Copy)]
pub struct ReceiptRef {
    pub log_id: LogId,
    pub total: u32,
    pub position: u32,
}

pub struct SaveCommands {
    full: Vec<SaveRunCommand>,
    open: SaveRunCommand,
}

impl SaveCommands {
    pub fn new(group: GroupRef, revision: i64) -> Self {
        Self {
            full: Vec::new(),
            open: SaveRunCommand { group, revision, runs: Vec::new(), receipts: Vec::new() },
        }
    }

    /// Adds a time's run with its receipts. They share a command, so no receipt says `saved` too early.
    pub fn add(&mut self, at: Timestamp, run: Option<PackedRun>, receipts: &[ReceiptRef]) {
        // So many requests for one time need several commands, and each gets the run.
        let (earlier, last) = receipts.split_at(receipts.len().saturating_sub(MAX_ITEMS));
        for chunk in earlier.chunks(MAX_ITEMS) {
            self.add_to_one(at, run.clone(), chunk);
        }
        self.add_to_one(at, run, last);
    }

    /// Adds a failed receipt, for a reading that is not stored.
    pub fn fail(&mut self, receipt: ReceiptRef, at: Timestamp, cause: &str) {
        self.make_room();
        self.add_receipt(receipt, at, Outcome::failed(cause));
    }

    fn make_room(&mut self) {
        if self.open.runs.len().max(self.open.receipts.len()) >= MAX_ITEMS {
            let next = Self::new(self.open.group, self.open.revision).open;
            self.full.push(std::mem::replace(&mut self.open, next));
        }
    }

    /// Adds the removal of the range's runs of earlier revisions.
    pub fn remove(&mut self, mut range: Range<Timestamp>) {
        let last = self.open.runs.last().and_then(PackedRun::removed_range);
        if let Some(last) = last.filter(|last| last.end == range.start) {
            self.open.runs.pop();
            range.start = last.start;
        }
        self.make_room();
        self.open.runs.push(PackedRun::removal(range));
    }

    fn add_to_one(&mut self, at: Timestamp, run: Option<PackedRun>, receipts: &[ReceiptRef]) {
        self.make_room();
        let outcome = if run.is_some() { Outcome::Saved } else { Outcome::Held };
        let last = self.open.runs.last();
        let has_it =
            last.is_some_and(|last| last.timestamp == at && last.removed_range().is_none());
        self.open.runs.extend(run.filter(|_| !has_it));
        receipts.iter().for_each(|receipt| self.add_receipt(*receipt, at, outcome.clone()));
    }

    fn add_receipt(&mut self, receipt: ReceiptRef, at: Timestamp, outcome: Outcome) {
        let ReceiptRef { log_id, total, position } = receipt;
        let continues = |part: &&mut ReceiptPart| {
            part.log_id == log_id && part.first + part.count == position && part.outcome == outcome
        };
        match self.open.receipts.iter_mut().rev().take(RECENT_RECEIPTS).find(continues) {
            Some(part) => {
                part.count += 1;
                part.latest = at;
            }
            None => self.open.receipts.push(ReceiptPart {
                log_id,
                total,
                first: position,
                count: 1,
                earliest: at,
                latest: at,
                outcome,
            }),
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
    fn every_command_with_a_receipt_has_its_run() {
        let group = GroupRef { key: 1, id: Uuid::nil().into(), owner_id: Uuid::nil().into() };
        let receipt = |id| ReceiptRef { log_id: Uuid::from_u128(id).into(), total: 1, position: 0 };
        let at = Timestamp::YEAR_2000;
        let mut commands = SaveCommands::new(group, 1);
        let run = PackedRun { timestamp: at, configuration: 1, body: vec![7] };
        commands.add(at, Some(run.clone()), &Vec::from_iter((0..1700).map(receipt)));
        let commands = commands.finish();
        let receipts = Vec::from_iter(commands.iter().map(|command| command.receipts.len()));
        assert_eq!(receipts, [500, 500, 700]);
        assert!(commands.iter().all(|command| command.runs == [run.clone()]));
    }
}
