//! The pages of channels, through which notifications are sent.

use contracts::Role;
use serde_json::{Value, json};

use crate::api::{Channel, Created, Failure, Reply};
use crate::request::{Id, Notice, PageContext};
use crate::view::{Badge, Block, Button, Cell, Field, Form, Link, Page, Panel, Table, Tone};

const KINDS: [(&str, &str); 13] = [
    ("smtp", "Mail over SMTP"),
    ("mailgun", "Mailgun"),
    ("twilio", "SMS by Twilio"),
    ("slack", "Slack"),
    ("mattermost", "Mattermost"),
    ("teams", "Microsoft Teams"),
    ("telegram", "Telegram"),
    ("webhook", "Webhook"),
    ("fcm", "App push by FCM"),
    ("webPush", "Web Push"),
    ("moengage", "MoEngage"),
    ("influxdb", "InfluxDB"),
    ("http", "Another HTTP gateway"),
];

fn kind_label(kind: &str) -> &str {
    KINDS.iter().find(|(name, _)| *name == kind).map_or(kind, |(_, label)| label)
}

fn settings(kind: &str, is_new: bool) -> Vec<Field> {
    let kept = if is_new { "" } else { "Leave it empty to keep it." };
    let text = |name, label| Field::text(name, label).required();
    let secret = |name, label| Field::secret(name, label, "new-password").help(kept);
    let from = || text("from", "Sender").hint("Plant <heat@example.com>");
    let base = || Field::text("baseUrl", "Provider's address").hint("The usual one");
    match kind {
        "smtp" => vec![
            text("host", "Server"),
            Field::number("port", "Port").hint("The usual one"),
            Field::words("security", "Security", &["starttls", "tls", "none"]),
            Field::text("username", "User name").help("Empty for a server that needs no login."),
            secret("password", "Password"),
            from(),
        ],
        "mailgun" => vec![text("domain", "Domain"), secret("apiKey", "API key"), from(), base()],
        "twilio" => vec![
            text("accountSid", "Account SID"),
            secret("authToken", "Auth token"),
            text("from", "Sender's number"),
            base(),
        ],
        "slack" | "mattermost" | "teams" => vec![secret("url", "Incoming webhook's address")],
        "telegram" => vec![secret("botToken", "Bot's token"), text("chatId", "Chat id"), base()],
        "webhook" => vec![text("url", "Address")],
        "fcm" => {
            vec![
                Field::json("serviceAccount", "The service account's key file").help(kept),
                Field::check("dataMessages", "Send data messages, which the app shows itself"),
                base(),
            ]
        }
        "webPush" => vec![text("contact", "Contact").hint("mailto:ops@example.com")],
        "moengage" => vec![
            text("baseUrl", "Data centre's address"),
            text("appId", "Workspace id"),
            secret("apiKey", "API key"),
        ],
        "influxdb" => vec![
            text("url", "Address"),
            text("org", "Organisation"),
            text("bucket", "Bucket"),
            secret("token", "Token"),
        ],
        _ => vec![
            text("url", "Address"),
            Field::words("method", "Method", &["POST", "GET", "PUT"]),
            Field::words("format", "Body's format", &["json", "form", "xml", "text"]),
            Field::words("reaches", "Reaches", &["phone", "mail", "profile", "chat"])
                .or_none("A program"),
            secret("secret", "Secret, as {{ secret }}"),
            Field::area("body", "Body").hint(r#"{"to": "{{ to }}", "text": "{{ text }}"}"#),
            Field::json("headers", "Headers, as JSON").help(kept),
        ],
    }
}

fn form(kind: &str, is_new: bool, last: Option<Field>) -> Form {
    let first = [Field::name(), Field::hidden("kind", kind)];
    let fields = first.into_iter().chain(settings(kind, is_new)).chain(last);
    Form::new("save", "Save the channel", fields)
}

pub async fn list(context: PageContext) -> Reply<Page> {
    let kind = context.query.get("kind").to_owned();
    let sharing = context.me.instance_admin.then(|| {
        let field = Field::check("shared", "Share it with every workspace. Invitations and password resets need a shared mail channel.");
        field.checked_if(["smtp", "mailgun"].contains(&kind.as_str()))
    });
    let form = form(&kind, true, sharing);
    let add = async {
        let channel: Created = context.api.post("channels", &form.read(&context.form)?).await?;
        let about = "The webhook's secret. It signs each call, and is shown only this once.";
        let notice = Notice::from(()).with_secret(about, channel.secret);
        Reply::<()>::Err(context.redirect_done(&format!("/channels/{}", channel.id), notice))
    };
    context.handle_action(add).await?;
    let is_adding = !kind.is_empty();
    let mut panels = Vec::new();

    let row = |channel: Channel| {
        let can_manage =
            if channel.shared { context.me.instance_admin } else { context.can(Role::Admin) };
        let state = match channel.enabled {
            true => Badge(Tone::Good, "enabled".into()),
            false => Badge(Tone::Warning, "disabled".into()),
        };
        let name = match can_manage {
            true => Cell::Link(channel.name, format!("/channels/{}", channel.id)),
            false => Cell::Text(channel.name),
        };
        [
            name,
            Cell::text(kind_label(&channel.kind)),
            Cell::text(if channel.shared { "Every workspace" } else { "This workspace" }),
            Cell::Badge(state),
        ]
    };
    let channels = context.api.all("channels").await?;
    let table = Table::new(["Channel", "Kind", "For", "State"], channels.into_iter().map(row));
    panels.push(Panel::new("", [table.or_empty_text("No channels yet. A channel is a way out: mail, SMS, a chat room or a webhook. An admin can add one.")]));
    if context.can(Role::Admin) {
        let kinds = KINDS.map(|(name, label)| {
            Link::new(label, format!("/channels?kind={name}")).current_if(is_adding && name == kind)
        });
        let form = is_adding.then(|| form.into_block(&context));
        panels.push(Panel::new("Add a channel", [Block::Links(kinds.into())]).and(form));
    }
    Ok(Page::new(&context, "Notifications", panels).with_notification_tabs(&context))
}

pub async fn page(Id(id): Id, context: PageContext) -> Reply<Page> {
    let path = format!("channels/{id}");
    let api = &context.api;
    let stored: Value = api.get(&path).await?;
    let channel: Channel = serde_json::from_value(stored.clone())?;
    let form =
        form(&channel.kind, false, Some(Field::check("enabled", "Enabled"))).prefill(&stored);
    let recipient = (channel.medium == "mail")
        .then(|| Field::email("to.address", "To").prefill(&context.me.email));
    let test = Form::inline("test", "Send a test", recipient);
    let change = async {
        match context.action() {
            Some("save") => {
                let mut settings = form.read(&context.form)?;
                // A password that is left out is kept, and one without its user name is of no use.
                if channel.kind == "smtp" && settings["username"].is_null() {
                    settings["password"] = settings["password"].take();
                }
                api.put(&path, &settings).await
            }
            Some("test") => {
                let request = json!({"to": test.read(&context.form)?["to"]});
                let delivery: Created = api.post(&format!("{path}/test"), &request).await?;
                Err(Failure::Redirect(format!("/deliveries/{}", delivery.id)))
            }
            Some("delete") => {
                api.delete(&path).await.and(Err(context.redirect_done("/channels", ())))
            }
            _ => Err(Failure::no_such_action()),
        }
    };
    context.handle_action(change).await?;
    let key = stored["publicKey"]
        .as_str()
        .map(|key| Block::Copy("Browsers subscribe with this key.".into(), key.to_owned()));
    let delete = Button::new("Delete this channel", "delete", id)
        .with_etag(api, "channels")
        .confirming("Delete this channel, and stop what is sent through it?");
    let panels = vec![
        Panel::new("Try it", [test.into_block(&context)]).and(key),
        Panel::new("Settings", [form.into_edit_block(&context, &path)]),
        Panel::new("", [Block::button(delete)]).bare(),
    ];
    Ok(Page::new(&context, &channel.name, panels)
        .with_subtitle(kind_label(&channel.kind))
        .with_notification_tabs(&context))
}
