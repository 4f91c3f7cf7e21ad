//! Consumes events. An event's record, its timer and its deliveries commit together.

use std::sync::Arc;

use bus::Handler;
use contracts::{DeliveryId, Event, Fact};

use super::reactions::{Effect, absence_timer, reaction_to};
use crate::Dispatcher;
use crate::model::NewDelivery;
use crate::store::{self, timers};

pub struct EventConsumer(pub Arc<Dispatcher>);

impl Handler for EventConsumer {
    type Item = Event;

    async fn handle(&self, events: Vec<Event>) -> anyhow::Result<()> {
        for event in &events {
            // An invitation that was withdrawn or accepted since needs no reminder.
            if let Fact::InvitationUnaccepted(invitation) = &event.fact
                && self.0.accounts.one_time_message(invitation.invitation_id).await?.is_none()
            {
                continue;
            }
            let reaction = reaction_to(event);
            let mut deliveries = self.0.deliveries_of_actions(event, &reaction).await?;
            self.0.add_default_deliveries(event, &reaction, &mut deliveries).await?;
            self.0.record_event(event, reaction.effect, deliveries).await?;
        }
        Ok(())
    }
}

fn timer_key<'a>(event: &Event, key: &'a str) -> timers::Key<'a> {
    timers::Key { workspace: event.owner_id, is_own: false, key }
}

impl Dispatcher {
    /// Stores an event with its effect and its deliveries. One that is already stored changes nothing.
    pub async fn record_event(
        &self,
        event: &Event,
        effect: Option<Effect>,
        deliveries: Vec<NewDelivery>,
    ) -> anyhow::Result<Vec<DeliveryId>> {
        let clock = &self.runtime.clock;
        let mut transaction = self.pool().begin().await?;
        if !store::events::insert(&mut transaction, event).await? {
            return Ok(Vec::new());
        }

        match &effect {
            Some(Effect::SetTimer { key, seconds, fact }) => {
                let due_at = event.timestamp.plus_seconds(*seconds);
                let later = event.followed_by(clock.new_id(), due_at, Fact::clone(fact));
                timers::set(&mut transaction, timer_key(event, key), &later).await?;
            }
            Some(Effect::CancelTimer(key)) => {
                timers::cancel(&mut transaction, timer_key(event, key)).await?;
            }
            Some(Effect::RetryWaiting) => {
                let subject = event.fact.aggregate_id();
                store::queue::retry_waiting_now(&mut transaction, subject, clock.now()).await?
            }
            Some(Effect::ForgetUser(user)) => {
                let key = absence_timer(*user);
                timers::cancel(&mut transaction, timer_key(event, &key)).await?;
                store::forget_user(&mut transaction, *user).await?;
            }
            None => {}
        }
        let mut ids = Vec::new();
        for delivery in &deliveries {
            let id = clock.new_id();
            store::queue::insert(&mut transaction, id, event, delivery, clock.now()).await?;
            ids.push(id);
        }
        transaction.commit().await?;
        Ok(ids)
    }
}
