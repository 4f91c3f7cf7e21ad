//! Removes the runs whose readings were taken back.

use contracts::SaveRunCommand;
use sqlx::PgConnection;
use timeline::{Changes, window_length};

use crate::model::{Removal, StoredRun};
use crate::store::batch_index::IndexChanges;
use crate::store::{BLOCKS, removals};

impl Removal {
    /// Takes the removals out of the commands' runs.
    pub fn extract(commands: &mut [SaveRunCommand]) -> Vec<Self> {
        let mut removals = Vec::new();
        for SaveRunCommand { group, revision, runs, .. } in commands {
            runs.retain(|run| {
                let Some(range) = run.removed_range() else { return true };
                removals.push(Self { group: group.key, revision: *revision, range });
                false
            });
        }
        removals
    }

    /// Records the removal and deletes its runs. The group must be locked.
    pub async fn apply(&self, transaction: &mut PgConnection) -> anyhow::Result<()> {
        removals::insert(transaction, self).await?;
        let mut unread = Some(self.range.start);
        while let Some(from) = unread {
            let mut changes = Changes::default();
            let mut index_changes = IndexChanges::default();
            let windows =
                BLOCKS.windows(transaction, &[(self.group, from)], window_length(1)).await?;
            let window = &windows[0];
            let blocks = window.blocks.iter().take_while(|block| block.starts_at < self.range.end);
            for (index, block) in blocks.enumerate() {
                let (removed, kept): (Vec<_>, Vec<_>) =
                    StoredRun::unpack(block)?.into_iter().partition(|run| self.removes(run));
                if !removed.is_empty() {
                    removed.iter().for_each(|run| index_changes.remove(self.group, run.at));
                    let entries =
                        kept.iter().map(StoredRun::pack).collect::<anyhow::Result<Vec<_>>>()?;
                    changes.replace(window, index, &entries, false, |_| ())?;
                }
            }
            BLOCKS.write(transaction, changes).await?;
            index_changes.save(transaction).await?;
            unread = window.end.filter(|end| *end < self.range.end);
        }
        Ok(())
    }
}
