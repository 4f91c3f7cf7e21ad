//! Refreshes a replica when an event tells of a change.

use std::marker::PhantomData;
use std::sync::Arc;

use contracts::Message;
use platform::{Feed, Replica};

use crate::Handler;

/// The data comes from the owner's feed, so a late, repeated or lost event cannot make the copy wrong.
pub struct Refresher<F: Feed, Event>(Arc<Replica<F>>, PhantomData<fn(Event)>);

impl<F: Feed, Event> Refresher<F, Event> {
    pub fn of(replica: Arc<Replica<F>>) -> Self {
        Self(replica, PhantomData)
    }
}

impl<F: Feed, Event: Message> Handler for Refresher<F, Event> {
    type Item = Event;

    async fn handle(&self, _: Vec<Event>) -> anyhow::Result<()> {
        self.0.refresh().await
    }
}
