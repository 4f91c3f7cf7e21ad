//! The start page, with a card for each unit, the worst first.

use std::cmp::Reverse;

use contracts::{Role, Severity};
use domain::Trend;
use futures_util::{StreamExt, TryStreamExt, stream};
use notation::{age, percent, type_label};
use thermo::Status;

use super::unit::Unit;
use crate::api::{Alert, Group, Reply, with_query};
use crate::charts::sparkline;
use crate::pages::shared::balance::{WINDOW_LABEL, window_efficiency};
use crate::request::PageContext;
use crate::view::{Block, Card, Link, Page, Panel};

const SPARKLINE_SECONDS: i32 = 3 * 3600;
const MAX_CONCURRENT_LOADS: usize = 4;

/// A sort key, the worst first: the gravest alert, the state, then the efficiency in millionths.
type Rank = (Reverse<Option<Severity>>, u8, i64);

fn rank(context: &PageContext, Unit { group, latest, firing, .. }: &Unit) -> Rank {
    let state = match latest {
        Some(run) if group.is_stale(run, context.now) => 2,
        Some(run) => match run.status {
            Status::Implausible => 0,
            Status::Incomplete => 1,
            // A burner that cycles must not move its unit up and down the page.
            Status::Idle if run.window_efficiency.is_some() => 3,
            Status::Ok => 3,
            Status::Idle => 4,
        },
        None => 5,
    };
    let efficiency = latest.as_ref().and_then(|run| window_efficiency(run).or(run.efficiency));
    let efficiency = efficiency.map_or(i64::MAX, |share| (share * 1e6) as i64);
    (Reverse(firing.iter().map(|alert| alert.facts.severity).max()), state, efficiency)
}

async fn card(context: &PageContext, group: Group, firing: &[Alert]) -> Reply<(Rank, Card)> {
    let latest = group.latest(&context.api, None).await?;
    let doubted_sensors = group.doubted(&context.api, latest.as_ref()).await?;
    let firing = firing.iter().filter(|alert| alert.facts.group_id == group.id).cloned().collect();
    let unit = Unit { group, latest, doubted_sensors, firing };
    let mut card = Card {
        link: Link::new(&unit.group.name, unit.group.page("")),
        badges: unit.badges(context.now),
        note: "Import a file, or connect a device.".to_owned(),
        ..Card::default()
    };
    if let Some(run) = &unit.latest {
        let range = [
            ("from", run.timestamp.minus_seconds(SPARKLINE_SECONDS)),
            ("to", run.timestamp.plus_seconds(1)),
        ];
        let path = with_query(&unit.group.path("/trend"), range) + "&points=60";
        let trend: Trend = context.api.get(&path).await?;
        let (value, kind) = match (run.efficiency, run.result.combustion_efficiency) {
            _ if window_efficiency(run).is_some() => (run.window_efficiency, WINDOW_LABEL),
            (None, Some(share)) if run.status == Status::Ok => {
                (Some(share), "Combustion efficiency")
            }
            (efficiency, _) => (efficiency, type_label(run.calculation_type)),
        };
        card.value = percent(value);
        card.note = format!("{kind} · {}", age(run.timestamp, context.now));
        card.sparkline = sparkline(&trend);
    }
    Ok((rank(context, &unit), card))
}

pub async fn page(context: PageContext) -> Reply<Page> {
    let (groups, firing): (Vec<Group>, Vec<Alert>) =
        tokio::try_join!(context.api.all("groups"), context.api.all("alerts?state=firing"))?;
    let mut cards: Vec<_> = stream::iter(groups)
        .map(|group| card(&context, group, &firing))
        .buffered(MAX_CONCURRENT_LOADS)
        .try_collect()
        .await?;
    cards.sort_by_key(|(rank, _)| *rank);
    let add = context.can(Role::Engineer).then(|| Link::new("Add a unit", "/new"));
    if cards.is_empty() {
        let text = "A unit is a dryer, a kiln, a furnace or a boiler. Describe one, give it readings from a file or a device, and see where its heat goes.";
        let panel = Panel::new("No units yet", [Block::Empty(text.into(), add)]);
        return Ok(Page::new(&context, "Plant", [panel]));
    }
    let cards = Block::Cards(cards.into_iter().map(|(_, card)| card).collect());
    let panels =
        vec![Panel::new("", [cards, Block::Links(add.into_iter().collect())]).bare().live()];
    Ok(Page::new(&context, "Plant", panels).with_subtitle("Each unit's efficiency on the higher heating value, with its last three hours. The worst come first."))
}
