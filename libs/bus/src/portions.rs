//! Works through a batch in portions of whole groups. Each is small enough to stay in the
//! processor's cache, and one is computed while another waits for PostgreSQL or the broker.

use contracts::Message;
use futures_util::{StreamExt, TryStreamExt, stream};

/// Of readings or runs. Only one group's own can be more.
const ENTRIES_IN_PORTION: usize = 4000;
const GROUPS_IN_PORTION: usize = 512;
const AT_ONCE: usize = 2;

/// A portion has its groups in the order of their keys, and each one's items as they came.
pub async fn in_portions<Item: Message, Work: Future<Output = anyhow::Result<()>>>(
    items: Vec<Item>,
    entries_of: fn(&Item) -> usize,
    work: impl FnMut(Vec<Item>) -> Work,
) -> anyhow::Result<()> {
    stream::iter(cut(items, entries_of)).map(Ok).try_for_each_concurrent(AT_ONCE, work).await
}

fn cut<Item: Message>(mut items: Vec<Item>, entries_of: fn(&Item) -> usize) -> Vec<Vec<Item>> {
    items.sort_by_cached_key(Item::group_key);
    let (mut portions, mut open) = (Vec::new(), Vec::<Item>::new());
    let (mut entries, mut groups) = (0, 0);
    for item in items {
        if open.last().is_none_or(|last| last.group_key() != item.group_key()) {
            if entries >= ENTRIES_IN_PORTION || groups == GROUPS_IN_PORTION {
                portions.push(std::mem::take(&mut open));
                (entries, groups) = (0, 0);
            }
            groups += 1;
        }
        entries += entries_of(&item);
        open.push(item);
    }
    portions.extend((!open.is_empty()).then_some(open));
    portions
}

#[cfg(test)]
mod tests {
    use contracts::{Encoding, GroupKey};

    use super::*;

    /// A group, and its number of entries.
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Item(GroupKey, usize);

    impl Message for Item {
        const TYPES: &[&str] = &[];
        const ENCODING: Encoding = Encoding::Packed;

        fn group_key(&self) -> GroupKey {
            self.0
        }
    }

    #[test]
    fn a_group_stays_whole_and_in_order() {
        let portions = cut(vec![Item(3, 1), Item(1, 5000), Item(2, 1), Item(1, 7)], |item| item.1);
        assert_eq!(portions, [[Item(1, 5000), Item(1, 7)], [Item(2, 1), Item(3, 1)]]);
        let portions = cut((0..1000).map(|group| Item(group, 1)).collect(), |item| item.1);
        assert_eq!(Vec::from_iter(portions.iter().map(Vec::len)), [512, 488]);
    }
}
