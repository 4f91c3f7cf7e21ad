//! A real SMTP server on loopback: aiosmtpd, with Python's own parser for what it receives.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Process, eventually, free_port, text};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct MailServer {
    process: Process,
    port: u16,
}

impl MailServer {
    /// The arguments are those of `smtp_server.py`.
    pub async fn start(arguments: &[&str]) -> Self {
        let port = free_port();
        let mut python = Command::new(format!("{REPOSITORY}/.venv/bin/python"));
        python.arg(format!("{REPOSITORY}/tests/clients/smtp_server.py")).arg(port.to_string());
        let mut process = Process::spawn(python.args(arguments));
        process.wait_for_output("listening").await;
        Self { process, port }
    }

    pub fn channel(&self) -> Value {
        json!({"name": "Mail", "kind": "smtp", "host": "127.0.0.1", "port": self.port, "security": "none", "from": "Plant <heat@plant.example>"})
    }

    /// Each has `to`, `subject`, `headers`, `text`, `html`, and the hashes of its `attachments` by name.
    pub fn mails_to(&self, address: &str) -> Vec<Value> {
        let output = self.process.output();
        let mails = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        mails.filter(|mail| mail["to"] == json!([address])).collect()
    }

    /// The newest mail to `address` with these words in its subject, once there is one.
    pub async fn mail(&self, address: &str, subject: &str) -> Value {
        eventually(&format!("{address} has a mail on \"{subject}\""), async || {
            self.mails_to(address)
                .into_iter()
                .rfind(|mail| text(&mail["subject"]).contains(subject))
        })
        .await
    }
}

/// The token of the one-time link in a text.
#[track_caller]
pub fn link_token(text_with_link: &str) -> String {
    let (_, rest) = text_with_link
        .split_once("/welcome?token=")
        .unwrap_or_else(|| panic!("no link in {text_with_link}"));
    rest.chars().take_while(char::is_ascii_hexdigit).collect()
}
