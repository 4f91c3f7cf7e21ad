//! Makes an event's deliveries, from users' actions and from its built-in reaction.

use contracts::{ChannelId, Event};

use super::reactions::{OneTimePart, Reaction};
use crate::model::{
    Action, Budget, ChainedEvent, Medium, NewDelivery, Payload, Priority, Recipient,
};
use crate::text::{Notice, Templates};
use crate::{Dispatcher, store};

impl Dispatcher {
    /// Makes a delivery whose recipient is still to be filled in.
    pub fn draft(
        &self,
        event: &Event,
        reaction: &Reaction,
        channel: Option<ChannelId>,
        action: Option<&Action>,
    ) -> NewDelivery {
        let terms = action.map(|action| &action.terms.0);
        let link = reaction.link_path.as_ref().map(|path| self.public_url.at(path));
        let subject = terms.and_then(|terms| terms.subject.as_deref());
        let subject = Templates { custom: subject, default: reaction.subject };
        let text = terms.and_then(|terms| terms.template.as_deref());
        let text = Templates { custom: text, default: reaction.text };
        let is_urgent = matches!(reaction.budget, Budget::Critical | Budget::Reset);
        let default_priority = if is_urgent { Priority::Urgent } else { Priority::Normal };
        let delay_seconds = terms.and_then(|terms| terms.then_delay_seconds).unwrap_or(0);
        let chained = terms.and_then(|terms| terms.then.clone());
        NewDelivery {
            channel,
            priority: terms.and_then(|terms| terms.priority).unwrap_or(default_priority),
            payload: Payload {
                notice: Notice::render(event, link, subject, text),
                recipient: Recipient::Channel,
                device: None,
                one_time_message: match reaction.one_time_message {
                    Some(OneTimePart::Support(id)) => Some(id),
                    _ => None,
                },
                budget: reaction.budget,
                action: action.map(|action| action.id),
                medium: None,
                then: chained.map(|name| ChainedEvent { event: name.0, delay_seconds }),
                traceparent: platform::trace::current(),
            },
        }
    }

    /// Copies a draft for each recipient and, for push, each of their devices, so that each fails on its own.
    pub async fn copy_for_recipients(
        &self,
        draft: &NewDelivery,
        medium: Medium,
        recipients: Vec<Recipient>,
    ) -> anyhow::Result<Vec<NewDelivery>> {
        let mut deliveries = Vec::new();
        for recipient in recipients {
            let mut devices = Vec::new();
            if let (Medium::Push, Recipient::User(user)) = (medium, &recipient) {
                let contact = self.accounts.contact(*user).await?;
                let known = contact.into_iter().flat_map(|contact| contact.push_devices);
                let on_channel = known.filter(|device| Some(device.channel) == draft.channel);
                devices.extend(on_channel.map(|device| Some(device.id)));
            }
            if devices.is_empty() {
                devices.push(None);
            }
            for device in devices {
                let payload =
                    Payload { recipient: recipient.clone(), device, ..draft.payload.clone() };
                deliveries.push(NewDelivery { payload, ..*draft });
            }
        }
        Ok(deliveries)
    }

    /// Makes the deliveries of the matching actions. Nobody gets the same text twice through one channel.
    pub async fn deliveries_of_actions(
        &self,
        event: &Event,
        reaction: &Reaction,
    ) -> anyhow::Result<Vec<NewDelivery>> {
        let mut deliveries = Vec::<NewDelivery>::new();
        let actions = store::actions::for_event(self.pool(), event.owner_id, event.name()).await?;
        for (action, medium) in actions.iter().filter(|(action, _)| action.terms.applies_to(event))
        {
            let draft = self.draft(event, reaction, Some(action.terms.channel_id), Some(action));
            let mut recipients = self.recipients(action.terms.to.as_ref(), event, reaction).await?;
            let ours = &draft.payload;
            for NewDelivery { channel, payload: theirs, .. } in &deliveries {
                if *channel == draft.channel
                    && theirs.notice.text == ours.notice.text
                    && theirs.then == ours.then
                {
                    recipients.retain(|recipient| *recipient != theirs.recipient);
                }
            }
            deliveries.extend(self.copy_for_recipients(&draft, *medium, recipients).await?);
        }
        Ok(deliveries)
    }

    /// Adds deliveries to those whom the reaction names, unless an action already notifies them by that medium.
    pub async fn add_default_deliveries(
        &self,
        event: &Event,
        reaction: &Reaction,
        deliveries: &mut Vec<NewDelivery>,
    ) -> anyhow::Result<()> {
        let mut recipients = Vec::new();
        if let Some(OneTimePart::Secret(id)) = reaction.one_time_message {
            recipients.push(Recipient::OneTimeMessage(id));
        }
        for audience in &reaction.audiences {
            for recipient in self.recipients(Some(audience), event, reaction).await? {
                if !matches!(recipient, Recipient::Nobody(_)) && !recipients.contains(&recipient) {
                    recipients.push(recipient);
                }
            }
        }
        if recipients.is_empty() {
            return Ok(());
        }
        let is_secret = matches!(reaction.one_time_message, Some(OneTimePart::Secret(_)));
        // A secret goes through a shared channel only, whose provider no workspace controls.
        let workspace = event.owner_id.filter(|_| !is_secret);
        let channels = store::channels::defaults(self.pool(), workspace, reaction.medium).await?;
        for delivery in deliveries.iter() {
            if delivery.channel.is_some_and(|id| channels.contains(&id)) {
                recipients.retain(|recipient| *recipient != delivery.payload.recipient);
            }
        }
        let mut draft = self.draft(event, reaction, channels.first().copied(), None);
        draft.payload.medium = Some(reaction.medium);
        deliveries.extend(self.copy_for_recipients(&draft, reaction.medium, recipients).await?);
        Ok(())
    }
}
