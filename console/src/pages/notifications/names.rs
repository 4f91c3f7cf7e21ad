//! The names of the people and channels that the delivery log has as ids.

use std::collections::BTreeSet;

use contracts::Role;
use serde::Deserialize;
use uuid::Uuid;

use super::Action;
use crate::api::{Failure, Named, Reply};
use crate::request::PageContext;

/// The API takes a search of 200 characters.
const MAX_IDS_IN_SEARCH: usize = 4;

/// A user, or an open invitation. Only admins see addresses.
#[derive(Deserialize)]
struct Person {
    id: Uuid,
    name: Option<String>,
    email: Option<String>,
}

pub struct Names {
    pub channels: Vec<Named>,
    people: Vec<Person>,
    /// The addresses that actions send to.
    addresses: BTreeSet<String>,
}

impl Names {
    pub async fn load(context: &PageContext) -> Reply<Self> {
        let api = &context.api;
        let mut people: Vec<Person> =
            api.all(if context.me.instance_admin { "users" } else { "members" }).await?;
        if context.can(Role::Admin) {
            people.extend(api.all("invitations").await?);
        }
        let actions: Vec<Action> = api.all("actions").await?;
        let addresses = actions
            .iter()
            .filter_map(|action| action.to["address"].as_str())
            .map(str::to_lowercase)
            .collect();
        Ok(Self { channels: api.all("channels").await?, people, addresses })
    }

    /// A recipient's name, and their address if it is known.
    pub fn recipient(&self, recipient: &str, event: &str) -> (String, String) {
        let Ok(id) = recipient.parse::<Uuid>() else {
            return (recipient.to_owned(), String::new());
        };
        let unknown = match event {
            _ if event.starts_with("Invitation") => "An invited person",
            _ if event.starts_with("Password") || event.starts_with("Phone") => {
                "The user who asked for it"
            }
            _ => "A former member",
        };
        match self.people.iter().find(|person| person.id == id) {
            Some(Person { name: Some(name), email, .. }) => {
                (name.clone(), email.clone().unwrap_or_default())
            }
            Some(Person { email: Some(email), .. }) => (email.clone(), String::new()),
            _ => (unknown.to_owned(), String::new()),
        }
    }

    /// The API's search for what was typed: that address, and the people and addresses that have it as a part.
    pub fn search(&self, typed: &str) -> Reply<String> {
        let typed = typed.to_lowercase();
        let matches = |person: &&Person| {
            !typed.is_empty()
                && [&person.name, &person.email]
                    .into_iter()
                    .flatten()
                    .any(|text| text.to_lowercase().contains(&typed))
        };
        let mut ids =
            Vec::from_iter(self.people.iter().filter(matches).map(|person| person.id.to_string()));
        let addresses =
            self.addresses.iter().filter(|own| !typed.is_empty() && own.contains(&typed));
        ids.extend(addresses.cloned());
        if ids.len() > MAX_IDS_IN_SEARCH {
            let cause = format!(
                "{} recipients match this; type more of the name or the address",
                ids.len()
            );
            return Err(Failure::invalid("recipient", cause));
        }
        ids.push(typed);
        Ok(ids.join(","))
    }
}
