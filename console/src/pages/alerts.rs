//! The list of alerts, and the page of one alert.

use contracts::Role;
use notation::{Zone, age};
use platform::http::Page as List;
use serde_json::json;

use super::comments::Discussion;
use super::{deliveries, more};
use crate::api::with_query;
use crate::failure::Reply;
use crate::resources::{Alert, Named, choices, name_of};
use crate::view::{
    Badge, Block, Button, Cell, Field, Form, Link, Page, Panel, Table, Tone, sentence,
};
use crate::visit::{Id, Visit};

const MUTES: [(&str, &str); 4] =
    [("3600", "An hour"), ("28800", "8 hours"), ("86400", "A day"), ("604800", "A week")];

fn state(alert: &Alert) -> Badge {
    match (alert.resolved_at, alert.acknowledged_at) {
        (Some(_), _) => Badge(Tone::Quiet, "resolved".into()),
        (None, Some(_)) => Badge(Tone::Plain, "acknowledged".into()),
        (None, None) => Badge(Tone::Bad, "firing".into()),
    }
}

fn acknowledgement(visit: &Visit, alert: &Alert) -> Vec<Button> {
    let is_due = visit.can(Role::Engineer) && alert.acknowledged_at.or(alert.resolved_at).is_none();
    is_due.then(|| Button::new("Acknowledge", "acknowledge", alert.id)).into_iter().collect()
}

async fn acknowledge(visit: &Visit) -> Reply<()> {
    if visit.form.get("do") != "acknowledge" {
        return Ok(());
    }
    let path = format!("alerts/{}/acknowledgement", visit.form.id()?);
    visit.settle(visit.api.tell(&path, &()).await)
}

pub async fn list(visit: Visit) -> Reply<Page> {
    acknowledge(&visit).await?;
    let groups = visit.api.all("groups").await?;
    let filters = [
        Field::select("groupId", "Unit", choices(&groups)).or_none("Any"),
        Field::words("state", "State", &["firing", "resolved"]).or_none("Any"),
        Field::words("severity", "Severity", &["critical", "warning", "info"]).or_none("Any"),
        Field::text("text", "Text"),
    ];
    let form = Form::query("Search", filters);
    let search = ["groupId", "state", "severity", "text", "cursor"]
        .map(|name| (name, visit.query.get(name)));
    let alerts: List<Alert> = visit.api.get(&with_query("alerts", search)).await?;
    let rows = alerts.items.iter().map(|alert| {
        [
            Cell::Badge(state(alert)),
            Cell::Link(alert.facts.rule_name.clone(), format!("/alerts/{}", alert.id)),
            Cell::Two(alert.facts.group_name.clone(), alert.facts.summary.clone()),
            Cell::Badge(Badge::of_severity(alert.facts.severity)),
            Cell::Number(age(alert.raised_at, visit.now)),
            Cell::Buttons(acknowledgement(&visit, alert)),
        ]
    });
    let table = Table::new(["State", "Rule", "Unit", "Severity", "Raised", ""], rows)
        .or_say("No alerts. Rules say when one is raised.");
    let found = Panel::new("", [table]).and(more(&visit, "Older alerts", alerts.next));
    let panels = vec![Panel::new("", [form.shown(&visit)]).bare(), found.live()];
    Ok(Page::new(&visit, "Alerts", panels).among_alerts(&visit))
}

fn story(visit: &Visit, alert: &Alert, members: &[Named]) -> Block {
    let zone = Zone::named(alert.facts.time_zone.as_deref());
    let by = alert.acknowledged_by.and_then(|user| name_of(members, user.0));
    let by = by.map(|name| format!(" by {name}")).unwrap_or_default();
    let resolution = alert.resolution.as_deref().map(sentence).unwrap_or_default();
    let steps = [
        (Some(alert.facts.since), "The condition began".to_owned()),
        (Some(alert.raised_at), "Raised".to_owned()),
        (alert.acknowledged_at, format!("Acknowledged{by}")),
        (alert.resolved_at, format!("Resolved. {resolution}")),
        (alert.muted_until.filter(|until| *until > visit.now), "Muted until then".to_owned()),
    ];
    let rows = steps
        .into_iter()
        .filter_map(|(at, what)| Some([Cell::Text(zone.time(at?)), Cell::Text(what)]));
    Block::Table(Table::new([&format!("Time, {}", zone.name()), ""], rows))
}

pub async fn page(Id(id): Id, visit: Visit) -> Reply<Page> {
    let path = format!("alerts/{id}");
    let alert: Alert = visit.api.get(&path).await?;
    let facts = &alert.facts;
    acknowledge(&visit).await?;
    let discussion = Discussion::of(&visit, &path).await?;
    let mute = Form::inline("mute", "Mute its rule", [Field::select("forSeconds", "For", MUTES)]);
    if visit.form.get("do") == "mute" {
        let seconds = visit.form.get("forSeconds").parse::<i64>().ok();
        let path = format!("alert-rules/{}/mute", facts.rule_id);
        visit.settle(visit.api.tell(&path, &json!({"forSeconds": seconds})).await)?;
    }

    let around = [
        ("from", facts.since.minus_seconds(3600)),
        ("to", alert.resolved_at.unwrap_or(visit.now).plus_seconds(600)),
    ];
    let mut overview = with_query(&format!("/units/{}", facts.group_id), around);
    if let Some(metric) = &facts.metric {
        overview += &format!("&show={}", metric.trim_start_matches("result."));
    }
    let ways = vec![
        Link::new("The unit around that time", overview),
        Link::new("The rule", format!("/rules/{}", facts.rule_id)),
    ];
    let mut blocks = vec![
        Block::Note(Badge::of_severity(facts.severity).0, sentence(&facts.summary)),
        story(&visit, &alert, &visit.api.all("members").await?),
        Block::Links(ways),
    ];
    let mut told = None;
    if visit.can(Role::Engineer) {
        blocks.extend([Block::Buttons(acknowledgement(&visit, &alert)), mute.shown(&visit)]);
        let sent: Vec<_> = visit.api.all(&format!("deliveries?subjectId={id}")).await?;
        let table = deliveries::table(&visit, &sent, &visit.api.all("channels").await?)
            .or_say("Nobody. Under Notifications, say who is told of alerts.");
        told = Some(Panel::new("Who was told", [table]).live());
    }
    let panels = [Panel::new("What happened", blocks).half(), discussion.panel(&visit).half()];
    Ok(Page::new(&visit, &facts.rule_name, panels.into_iter().chain(told))
        .under(&facts.group_name)
        .marked(vec![state(&alert), Badge::of_severity(facts.severity)])
        .among_alerts(&visit))
}
